package record

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/applysim/applysim/sim/scenario"
)

// A Webhook is a scenario's stand-in, and whether the server ever called it while it had its effect.
type Webhook struct {
	*scenario.Webhook
	Line   int
	Called bool
}

// A Mutation is an object as the server gave it to a stand-in webhook, and as that gave it back.
type Mutation struct{ Before, After *unstructured.Unstructured }
