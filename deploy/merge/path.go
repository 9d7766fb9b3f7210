package merge

import "strconv"

// A path is a place in an object; nil is the root. It is spelt out only for errors.
type path struct {
	parent *path
	name   string
	inList bool
}

func (p *path) field(name string) *path { return &path{p, name, false} }
func (p *path) item(id string) *path    { return &path{p, id, true} }
func (p *path) position(i int) *path    { return p.item(strconv.Itoa(i)) }

func (p *path) String() string {
	switch {
	case p == nil:
		return ""
	case p.inList:
		return p.parent.String() + "[" + p.name + "]"
	}
	return p.parent.String() + "." + p.name
}
