// Package fieldmanager answers questions about server-side apply with no server.
//
// A [Fake] holds one object and runs Kubernetes' own ownership logic on it, for
// unit tests. [Owners], [Ownership] and [Transfers] read the managed fields of any
// object, from a fake or from a cluster. Both rest on a [Schema], which also
// resolves each [Path], so that a misspelt field is an error.
package fieldmanager
