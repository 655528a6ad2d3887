package run

import (
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/report"
)

// noteExtensions finds the mechanisms of the run's GPU that are not warpsim's own. Their code has no
// version that says when its cycles change, so a run remembers the executable that it began with.
func (s *session) noteExtensions() {
	for _, e := range s.gpu.Extensions() {
		s.extensions = append(s.extensions, report.Extension{Extension: e, Module: host.ModuleOf(e.Package), Build: host.BuildHash()})
	}
	switch first := s.settings.ExtensionBuild; {
	case len(s.extensions) == 0:
		s.settings.ExtensionBuild = ""
	case first == "":
		s.settings.ExtensionBuild = host.BuildHash()
	case first != host.BuildHash():
		s.Warn(fmt.Sprintf("the run began with build %s of its extensions and this is build %s; if their code has changed, the statistics mix the two", first, host.BuildHash()))
		for i := range s.extensions {
			s.extensions[i].FirstBuild = first
		}
	}
}

// blame says whose fault a panic is.
func (s *session) blame() string {
	if len(s.extensions) == 0 {
		return "warpsim has a bug; please report it"
	}
	var names []string
	for _, e := range s.extensions {
		names = append(names, e.Key+"="+e.Name)
	}
	return fmt.Sprintf("there is a bug in an extension (%s), or else in warpsim", strings.Join(names, ", "))
}
