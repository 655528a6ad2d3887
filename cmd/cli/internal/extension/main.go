// This is a complete warpsim, with the mechanisms that this module registers beside the usual ones.
package main

import "github.com/warpsim/warpsim/cmd/cli"

func main() { cli.Main() }
