package runner

import "github.com/warpsim/warpsim/runner/internal/report"

// Printable writes as escapes whatever in some text would steer a terminal. It keeps newlines and tabs.
//
// A Runner does so with all that it writes itself. An error may quote names from a user's files, so pass its text through here.
func Printable(text string) string { return report.PrintableLines(text) }
