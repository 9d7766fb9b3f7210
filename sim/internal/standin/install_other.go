//go:build !unix

package standin

import "context"

// Install makes no stand-ins, since they are shell scripts.
func Install(context.Context, string, []string, func(string) (string, error)) (Set, error) {
	return Set{}, nil
}
