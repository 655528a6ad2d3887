package random

import (
	mathbits "math/bits"
	"math/rand/v2"
	"slices"
)

// directions are the numbers from which one dimension of a Sobol sequence is made, as binary fractions.
type directions [64]uint64

// joeKuo has the first direction numbers for each primitive polynomial of a degree up to eight. They are from the set
// new-joe-kuo-6 of S. Joe and F. Y. Kuo, "Constructing Sobol sequences with better two-dimensional projections" (2008), which cuRAND uses.
var joeKuo = [...][]uint64{
	{1},
	{1, 3},
	{1, 3, 1}, {1, 1, 1},
	{1, 1, 3, 3}, {1, 3, 5, 13},
	{1, 1, 5, 5, 17}, {1, 1, 5, 5, 5}, {1, 1, 7, 11, 19}, {1, 1, 5, 1, 1},
	{1, 1, 1, 3, 11}, {1, 3, 5, 5, 31},
	{1, 3, 3, 9, 7, 49}, {1, 1, 1, 15, 21, 21}, {1, 3, 1, 13, 27, 49}, {1, 1, 1, 15, 7, 5},
	{1, 3, 1, 15, 13, 25}, {1, 1, 5, 5, 19, 61},
	{1, 3, 7, 11, 23, 15, 103}, {1, 3, 7, 13, 13, 15, 69}, {1, 1, 3, 13, 7, 35, 63}, {1, 3, 5, 9, 1, 25, 53},
	{1, 3, 1, 13, 9, 35, 107}, {1, 3, 1, 5, 27, 61, 31}, {1, 1, 5, 11, 19, 41, 61}, {1, 3, 5, 3, 3, 13, 69},
	{1, 1, 7, 13, 1, 19, 1}, {1, 3, 7, 5, 13, 19, 59}, {1, 1, 3, 9, 25, 29, 41}, {1, 3, 5, 13, 23, 1, 55},
	{1, 3, 7, 3, 13, 59, 17}, {1, 3, 1, 3, 5, 53, 69}, {1, 1, 5, 5, 23, 33, 13}, {1, 1, 7, 7, 1, 61, 123},
	{1, 1, 7, 9, 13, 61, 49}, {1, 3, 3, 5, 3, 55, 33},
	{1, 3, 1, 15, 31, 13, 49, 245}, {1, 3, 5, 15, 31, 59, 63, 97}, {1, 3, 1, 11, 11, 11, 77, 249}, {1, 3, 1, 11, 27, 43, 71, 9},
	{1, 1, 7, 15, 21, 11, 81, 45}, {1, 3, 7, 3, 25, 31, 65, 79}, {1, 3, 1, 1, 19, 11, 3, 205}, {1, 1, 5, 9, 19, 21, 29, 157},
	{1, 3, 7, 11, 1, 33, 89, 185}, {1, 3, 3, 3, 15, 9, 79, 71}, {1, 3, 7, 11, 15, 39, 119, 27}, {1, 1, 3, 1, 11, 31, 97, 225},
	{1, 1, 1, 3, 23, 43, 57, 177}, {1, 3, 7, 7, 17, 17, 37, 71}, {1, 3, 1, 5, 27, 63, 123, 213}, {1, 1, 3, 5, 11, 43, 53, 133},
}

// The first dimension needs no polynomial.
const exactDimensions, mostDimensions = 1 + len(joeKuo), 20_000

// allDirections has those of the first so many dimensions. Beyond Joe and Kuo's, the first numbers are odd ones chosen at random.
func allDirections(dimensions int) []directions {
	all := make([]directions, 1, dimensions)
	for i := range all[0] {
		all[0][i] = 1 << (63 - i)
	}
	random := rand.NewPCG(0, 0)
	for p := polynomial(3); len(all) < dimensions; p += 2 {
		if !p.isPrimitive() {
			continue
		}
		var d directions
		for i := range p.degree() {
			first := random.Uint64() | 1
			if len(all) < exactDimensions {
				first = joeKuo[len(all)-1][i]
			}
			d[i] = first << (63 - i)
		}
		p.extend(&d)
		all = append(all, d)
	}
	return all
}

// polynomial has a bit for each coefficient, which are those of GF(2).
type polynomial uint32

func (p polynomial) degree() int { return mathbits.Len32(uint32(p)) - 1 }

// extend makes the later direction numbers from the first, by Sobol's recurrence.
func (p polynomial) extend(d *directions) {
	degree := p.degree()
	for i := degree; i < len(d); i++ {
		d[i] = d[i-degree] >> degree
		for back := 1; back <= degree; back++ {
			d[i] ^= d[i-back] * uint64(p>>(degree-back)&1)
		}
	}
}

// isPrimitive reports whether x has the greatest possible order modulo p.
func (p polynomial) isPrimitive() bool {
	order := 1<<p.degree() - 1
	return p.powerOfX(order) == 1 && !slices.ContainsFunc(primeFactors(order), func(factor int) bool { return p.powerOfX(order/factor) == 1 })
}

// powerOfX and times are modulo p.
func (p polynomial) powerOfX(exponent int) polynomial {
	const x = 2
	power := polynomial(1)
	for bit := mathbits.Len(uint(exponent)) - 1; bit >= 0; bit-- {
		power = p.times(power, power)
		if exponent>>bit&1 != 0 {
			power = p.times(power, x)
		}
	}
	return power
}

func (p polynomial) times(a, b polynomial) (product polynomial) {
	for ; b != 0; b >>= 1 {
		product ^= a * (b & 1)
		a = min(a<<1, a<<1^p)
	}
	return product
}

func primeFactors(n int) (factors []int) {
	for factor := 2; factor*factor <= n; factor++ {
		for ; n%factor == 0; n /= factor {
			factors = append(factors, factor)
		}
	}
	if n > 1 {
		factors = append(factors, n)
	}
	return factors
}
