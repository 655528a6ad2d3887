package main

import (
	"testing"

	"github.com/warpsim/warpsim/runner/modeltest"
)

func TestBimodalIsSound(t *testing.T) {
	modeltest.Check(t, modeltest.Options{Set: []string{"l1.replacement=bimodal"}})
}

func TestBimodalResistsThrashing(t *testing.T) {
	usual := modeltest.Run(t, "thrash", modeltest.Options{})
	bimodal := modeltest.Run(t, "thrash", modeltest.Options{Set: []string{"l1.replacement=bimodal"}})
	if bimodal.L1.Hits <= usual.L1.Hits {
		t.Errorf("L1 has %d hits, where LRU has %d", bimodal.L1.Hits, usual.L1.Hits)
	}
}
