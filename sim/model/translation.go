package model

import "github.com/warpsim/warpsim/sim/internal/mechanism/registry"

// Translator decides how long an address takes to translate. The key translation.scheme names it.
//
// L1 is indexed by virtual address, so a request is translated as it leaves its SM. If the SM's instance does not have the
// page, the SM asks the instance of the partition that is the page's home, across the interconnect. The instances in the
// partitions therefore make up one level that all SMs share. If that one misses too, the SM walks the page table.
// Meanwhile all its requests for the page wait. Translation changes no address.
type Translator interface {
	// PageBytes is a power of two, no less than 128, and the same for every instance.
	PageBytes() uint64
	// Lookup reports whether this instance has the page of an access. If not, it may take the page in at once.
	Lookup(access *Access) (hit bool)
	// Walk appends the addresses of the page-table entries that an SM has to read for an access. It reads them
	// one after another, through L2. Programs have no addresses from PageTables on.
	Walk(access *Access, entries []uint64) []uint64
}

// PageTables is the start of the addresses that are left for page tables.
const PageTables uint64 = 1 << 52

// RegisterTranslator adds a scheme of translation.
func RegisterTranslator(name string, build func(Setup, Place) Translator) { registry.Add(name, build) }
