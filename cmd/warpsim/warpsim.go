// Command warpsim simulates CUDA programs on a GPU model.
package main

import "github.com/warpsim/warpsim/cmd/cli"

func main() { cli.Main() }
