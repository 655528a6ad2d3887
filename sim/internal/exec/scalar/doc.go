// Package scalar has the arithmetic on one lane's bits that the definitions of instructions share.
package scalar
