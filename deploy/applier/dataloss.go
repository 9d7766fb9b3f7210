package applier

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/internal/dataloss"
)

// checkDataLoss returns an error that is [ErrDataLoss] if the delete needs a permission that the call lacks.
func (t *task) checkDataLoss(ctx context.Context, survey *dataloss.Survey, live *object, propagation metav1.DeletionPropagation) error {
	if t.options.AllowDataLoss {
		return nil
	}
	switch finding, err := survey.Check(ctx, live, propagation); {
	case err != nil:
		return &verdict{class: ClassOther, error: fmt.Errorf("find what would be deleted with it: %w", err)}
	case finding.Loss != "":
		return fmt.Errorf("%w: %s", ErrDataLoss, finding.Loss)
	case finding.Unchecked != nil:
		t.warn("could not check that it owns no data: %v", finding.Unchecked)
	}
	return nil
}

func (c *call) newSurvey(about Ref) *dataloss.Survey {
	return dataloss.NewSurvey(surveyed{c.newTask(about)})
}

// surveyed is the cluster as a survey reads it.
type surveyed struct{ reader *task }

func (s surveyed) List(ctx context.Context, kind schema.GroupVersionKind, namespace string) ([]*object, error) {
	found, err := s.reader.findAll(ctx, kind, nil, namespace)
	return found, ignoreNoMatch(err)
}

func (s surveyed) Get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*object, error) {
	found, err := s.reader.find(ctx, Ref{GroupVersionKind: kind, Namespace: namespace, Name: name})
	return found, ignoreNoMatch(err)
}

func ignoreNoMatch(err error) error {
	if meta.IsNoMatchError(err) {
		return nil
	}
	return err
}
