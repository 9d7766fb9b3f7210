package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// actAs makes every request of a configuration a user's. It wraps the transport, since a subject could clear a field.
// A request that impersonates someone else would skip the user's rights, so it goes to refuse instead.
func (r *Runner) actAs(ctx context.Context, config *rest.Config, as string, groups []string, refuse func(error)) error {
	if as == "" {
		return nil
	}
	user := transport.ImpersonationConfig{UserName: r.scenario.UserName(as), Groups: groups}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		next = transport.NewImpersonatingRoundTripper(user, next)
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if other := request.Header.Get(transport.ImpersonateUserHeader); other != "" {
				err := fmt.Errorf("a step with \"as\" cannot have the subject impersonate %s: %w", other, errors.ErrUnsupported)
				refuse(err)
				return nil, err
			}
			return next.RoundTrip(request)
		})
	})
	if r.options.Backend.Name() != "envtest" {
		return nil
	}
	if err := awaitAuthorizer(ctx, r.Config()); err != nil {
		return fmt.Errorf("waiting for the server to load its roles: %w", err)
	}
	return nil
}

// awaitAuthorizer waits for a real server, which reads RBAC from four caches. One more object of each kind shows when they are up to date.
func awaitAuthorizer(ctx context.Context, config *rest.Config) (err error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	const namespace = metav1.NamespaceSystem
	probe, rbac := metav1.ObjectMeta{Name: "applysim-probe-" + rand.String(8)}, client.RbacV1()
	users := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: probe.Name}}
	allowing := func(verb string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{probe.Name}}}
	}
	var create metav1.CreateOptions
	_, clusterRole := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: probe, Rules: allowing("list")}, create)
	_, role := rbac.Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: probe, Rules: allowing("get")}, create)
	_, clusterBinding := rbac.ClusterRoleBindings().Create(ctx,
		&rbacv1.ClusterRoleBinding{ObjectMeta: probe, Subjects: users, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: probe.Name}}, create)
	_, binding := rbac.RoleBindings(namespace).Create(ctx,
		&rbacv1.RoleBinding{ObjectMeta: probe, Subjects: users, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: probe.Name}}, create)
	defer func() {
		for _, remove := range []func(context.Context, string, metav1.DeleteOptions) error{
			rbac.ClusterRoles().Delete, rbac.Roles(namespace).Delete, rbac.ClusterRoleBindings().Delete, rbac.RoleBindings(namespace).Delete,
		} {
			err = errors.Join(err, remove(ctx, probe.Name, metav1.DeleteOptions{}))
		}
	}()
	if err := errors.Join(clusterRole, role, clusterBinding, binding); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		for _, verb := range []string{"list", "get"} {
			review, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User: probe.Name, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: probe.Name},
				},
			}, create)
			if err != nil || !review.Status.Allowed {
				return false, err
			}
		}
		return true, nil
	})
}
