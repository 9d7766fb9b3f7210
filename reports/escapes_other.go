//go:build !windows

package reports

import "os"

func enableEscapes(*os.File) bool { return true }
