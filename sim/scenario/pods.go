package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/applysim/applysim/sim/controllers"
	"github.com/applysim/applysim/sim/internal/yamlfile"
)

// Pods says how a workload's new pods behave.
type Pods struct {
	Of             string   `json:"of" doc:"A workload or Pod, which need not exist yet. For a PersistentVolumeClaim, a LoadBalancer Service or an Ingress, readyAfter and stuck govern its binding or its address."`
	Image          string   `json:"image,omitempty" doc:"Only pods with a container of this image behave so. The others are ready at once."`
	ReadyAfter     Duration `json:"readyAfter,omitempty" doc:"How long a pod takes to become ready. Default: no time."`
	Stuck          string   `json:"stuck,omitempty" doc:"Pods never become ready, for this reason, such as ImagePullBackOff."`
	ControllerLag  Duration `json:"controllerLag,omitempty" doc:"How long the controller takes to notice each new generation."`
	RunFor         Duration `json:"runFor,omitempty" doc:"How long a Job's pod runs."`
	ExitCode       int32    `json:"exitCode,omitempty" doc:"How a Job's pod ends. Default: 0."`
	TerminateAfter Duration `json:"terminateAfter,omitempty" doc:"How long a deleted pod takes to terminate."`
}

func (pods *Pods) check(c *completion, at yamlfile.Node) {
	kinds := []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod", "PersistentVolumeClaim", "Service", "Ingress"}
	if ref, ok := c.ref(at.At("of"), pods.Of); ok && !slices.Contains(kinds, ref.Kind) {
		c.refuse(at.At("of"), "a %s has no pods; name one of %s", ref.Kind, strings.Join(kinds, ", "))
	}
	c.checkWritten(at.At("of"), pods.Of)
	pods.checkImage(c, at.At("image"))
	if pods.Stuck != "" && pods.ReadyAfter != 0 {
		c.refuse(at, `pods are either "stuck" or "readyAfter" some time, not both`)
	}
}

// checkImage refuses an image that nothing runs, with which the step would set nothing.
func (pods *Pods) checkImage(c *completion, at yamlfile.Node) {
	if pods.Image == "" || len(c.Steps) == 0 {
		return
	}
	var images []string
	for _, value := range c.writtenUnder("image") {
		image, _ := value.(string)
		images = append(images, image)
	}
	if !slices.Contains(images, pods.Image) {
		c.refuse(at, "no step writes the image %q%s", pods.Image, yamlfile.Suggest(pods.Image, images))
	}
}

// ParsePods reads what a "pods" step holds, for a cluster that no scenario drives. The name is for errors.
func ParsePods(name, text string) (pods Pods, of Ref, err error) {
	documents, err := yamlfile.Parse(name, []byte(text))
	if err != nil || len(documents) != 1 || !documents[0].IsMapping() {
		return pods, of, cmp.Or(err, error(&Error{File: name, Cause: "write one mapping, such as {of: Deployment/web, stuck: ImagePullBackOff}"}))
	}
	if err := yamlfile.Decode(documents[0], &pods); err != nil {
		return pods, of, err
	}
	c := &completion{Scenario: &Scenario{kinds: &kinds{}}}
	pods.check(c, documents[0])
	of, _ = c.Ref(pods.Of)
	of.Namespace = cmp.Or(of.Namespace, DefaultNamespace)
	return pods, of, yamlfile.Join(c.faults...)
}

// Behaviour is what the step tells the controllers.
func (p Pods) Behaviour() controllers.PodBehaviour {
	return controllers.PodBehaviour{
		Image: p.Image, ReadyAfter: time.Duration(p.ReadyAfter), Stuck: p.Stuck, ControllerLag: time.Duration(p.ControllerLag),
		RunFor: time.Duration(p.RunFor), ExitCode: p.ExitCode, TerminateAfter: time.Duration(p.TerminateAfter),
	}
}
