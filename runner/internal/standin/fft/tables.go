package fft

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/warpsim/warpsim/runner/internal/standin"
)

// largestPrime is the largest factor that a thread transforms directly.
const largestPrime = 13

// factors splits a length into few radices of up to a limit, or else primes. It returns nil if a prime is too large.
func factors(n, limit int) (radices []int) {
	if n == 1 {
		return []int{1}
	}
	for prime := largestPrime; prime > 1; prime-- {
		for isPrime(prime) && n%prime == 0 {
			n /= prime
			if last := len(radices) - 1; last >= 0 && radices[last]*prime <= limit {
				radices[last] *= prime
			} else {
				radices = append(radices, prime)
			}
		}
	}
	if n > 1 {
		return nil
	}
	return radices
}

// isPrime holds for numbers below 25.
func isPrime(n int) bool { return n <= 3 || n%2 != 0 && n%3 != 0 }

// root is a power of the nth root of unity, as the forward transform has it.
func root(power, n int) complex128 {
	sine, cosine := math.Sincos(-2 * math.Pi * float64(power) / float64(n))
	return complex(cosine, sine)
}

func tabulate(count int, entry func(i int) complex128) []complex128 {
	table := make([]complex128, count)
	for i := range table {
		table[i] = entry(i)
	}
	return table
}

func roots(n int) []complex128 { return tabulate(n, func(i int) complex128 { return root(i, n) }) }

const fineRoots = 1024

// longRoots are the first fineRoots roots, and then every fineRoots'th.
func longRoots(n int) []complex128 {
	coarse := tabulate(standin.Blocks(n, fineRoots), func(i int) complex128 { return root(i*fineRoots, n) })
	return append(tabulate(fineRoots, func(i int) complex128 { return root(i, n) }), coarse...)
}

// Bluestein's algorithm makes a transform of any length a convolution: X = chirp (filter * (chirp x)).

func chirp(n int) []complex128 {
	return tabulate(n, func(i int) complex128 { return root(i*i%(2*n), 2*n) })
}

func conjugateChirp(n int) []complex128 {
	table := chirp(n)
	return tabulate(n, func(i int) complex128 { return cmplx.Conj(table[i]) })
}

// convolutionLength is a power of two that leaves the convolution no wrap-around.
func convolutionLength(n int) int {
	length := 1
	for length < 2*n-1 {
		length *= 2
	}
	return length
}

// filterSpectrum includes the scaling of the inverse transform.
func filterSpectrum(n int) []complex128 {
	length := convolutionLength(n)
	filter := make([]complex128, length)
	for i, value := range conjugateChirp(n) {
		filter[i] = value / complex(float64(length), 0)
		filter[(length-i)%length] = filter[i]
	}
	return fourier.CoefficientsRadix2(filter)
}
