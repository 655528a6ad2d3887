// Package policies holds the mechanisms that come with warpsim. Each is one file, and uses only the public package
// model, so any of them can be copied as the start of a new one.
package policies
