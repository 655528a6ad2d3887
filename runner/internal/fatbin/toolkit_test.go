package fatbin

import "testing"

// The pairs are from the release history in the PTX manual.
func TestTheVersionOfPTXNamesItsToolkit(t *testing.T) {
	for ptx, want := range map[[2]int]int{{8, 0}: 12000, {8, 4}: 12040, {8, 5}: 12050, {8, 7}: 12080, {8, 8}: 12090, {9, 0}: 13000, {9, 2}: 13020} {
		if got := toolkitOfPTX(ptx[0], ptx[1]); got != want {
			t.Errorf("PTX %d.%d gives %d, not %d", ptx[0], ptx[1], got, want)
		}
	}
}
