// Package released holds programs that follow the user docs of the last release, commit 67bcd1a.
// They use every Go name that those docs show, and must compile and pass as they are.
// One may change only for a break that CHANGELOG.md lists with its upgrade step.
//
// The release's flags, exit statuses and stored files are held by cmd/applysim/released_test.go.
package released
