package object

// RunsOnce says whether an object is a piece of work, which storing it anew would do again.
func RunsOnce(id ID) bool {
	return id.Group == "batch" && id.Kind == "Job" || id.Group == "" && id.Kind == "Pod"
}
