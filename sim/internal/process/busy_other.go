//go:build !linux

package process

func isBusy(int) bool { return false }
