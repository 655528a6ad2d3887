// Package system defines the external functions that a GPU's driver would supply: printf, assert, malloc and the device runtime.
package system
