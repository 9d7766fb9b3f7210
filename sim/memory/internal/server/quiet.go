package server

import (
	"context"
	"strings"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
)

// Upstream answers some bad requests, such as a misspelt field in a server-side
// apply, with a 500, and also logs them through process-wide handlers. The
// client has the error already, so those lines, and no others, are kept off
// the stderr of whoever imports us.
func init() {
	logged := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{func(ctx context.Context, err error, message string, values ...any) {
		if err != nil && strings.HasPrefix(err.Error(), "apiserver received an error that is not an metav1.Status") {
			return
		}
		// Skip this frame, so that a line still names the code that reported it.
		ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithCallDepth(1))
		for _, handle := range logged {
			handle(ctx, err, message, values...)
		}
	}}
}
