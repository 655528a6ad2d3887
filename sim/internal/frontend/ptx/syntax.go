// Package ptx turns PTX text into a syntax tree. It resolves names and scopes
// but knows nothing of what an instruction means.
//
// Function bodies are parsed on demand, so a large library costs little more
// than the kernels that are launched from it.
package ptx

import "fmt"

// Limits on input. They are far above what compilers emit.
const (
	maxNesting       = 200
	maxVariableBytes = 1 << 40
	maxInitialised   = 1 << 30
	maxTargets       = 1 << 16
	maxAlignment     = 1 << 20
	maxNumbered      = 1 << 18 // variables declared as NAME<N>, in one function or at the top of a module
)

// Error is a fault in PTX text.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// Module is one PTX file, or several units linked together.
type Module struct {
	Name      string
	Target    int // 70 for sm_70
	Variables []*Variable
	Functions []*Function

	variables    map[string]*Variable
	functions    map[string]*Function
	addressTaken map[*Function]bool
}

// Function returns the kernel or device function of that name, or nil.
func (m *Module) Function(name string) *Function { return m.functions[name] }

// Variable returns the module-level variable of that name, or nil.
func (m *Module) Variable(name string) *Variable { return m.variables[name] }

// Function is a kernel or a device function.
type Function struct {
	Symbol
	Index           int // in Module.Functions
	Kernel          bool
	Defined         bool // false for a declaration without a body
	Params, Results []*Variable
	MaxThreads      int    // .maxntid, as a product; 0 if absent
	RequiredBlock   [3]int // .reqntid; zero if absent
	MaxRegisters    int    // .maxnreg; 0 if absent
	Cluster         ClusterDirectives
	// Unsupported is why it cannot be run, if its heading says so.
	Unsupported error

	text     string
	textLine int
}

// ClusterDirectives is what a kernel's heading says of its clusters.
type ClusterDirectives struct {
	Required  [3]int // .reqnctapercluster; zero if absent
	MaxBlocks int    // .maxclusterrank; 0 if absent
	Explicit  bool   // .explicitcluster
}

// Variadic reports whether the last parameter is an array of unstated length, which a call may leave out.
func (f *Function) Variadic() bool {
	return len(f.Params) > 0 && f.Params[len(f.Params)-1].Size == 0
}

// Variable is a named piece of a state space.
type Variable struct {
	Symbol
	Space    Space
	Type     Type
	Align    int
	Size     int64  // 0 for an array of unstated length
	Init     []byte // may be shorter than Size; the rest is zero
	Pointers []Pointer
}

// Pointer is part of an initialiser that holds the address of a symbol.
type Pointer struct {
	At     int64 // offset in the variable
	Bytes  int
	Shift  int // the address is shifted right by this many bits first
	Symbol string
	Addend int64
	// One of these is the symbol, unless it is undeclared.
	Variable *Variable
	Function *Function
}

// Body is the inside of a function, with nested scopes flattened.
type Body struct {
	Instructions []Instruction
	Registers    []Register // only those that are mentioned
	Formals      []Operand  // the results, and then the parameters
}

// Register is a virtual register. Its name is unique within the function: a
// name that several scopes declare gets the suffix #2, #3 and so on.
type Register struct {
	Name string
	Type Type
	// Of is the declaration of a register that belongs to the module, as PTX before 3.0 allows. It is nil for most.
	Of *Variable
}

// Instruction is one statement.
type Instruction struct {
	Line      int
	Text      string // as written, without the semicolon
	Source    SourceLine
	Guard     *Operand
	Opcode    string
	Modifiers []string // without their dots
	Operands  []Operand
}

// SourceLine is the position given by the latest .loc; zero without one.
type SourceLine struct{ File, Line int }

// OperandKind says which fields of an Operand hold its value.
type OperandKind uint8

// The kinds of operand.
const (
	RegisterOperand OperandKind = iota // Index, Offset, Negated, Minus, and in Name a selector such as b0
	IntegerOperand                     // Bits
	SingleOperand                      // Bits of a float32
	DoubleOperand                      // Bits of a float64
	VariableOperand                    // Variable, Offset, Subscripted, and in Elements a register that is its subscript
	LabelOperand                       // Index of an instruction, and the Function that a .callprototype there describes
	NameOperand                        // Name: a Function, a special register, or undeclared
	SinkOperand                        // _
	AddressOperand                     // [Elements], Offset
	VectorOperand                      // {Elements}
	ListOperand                        // (Elements)
	PairOperand                        // Elements[0]|Elements[1]
)

// Operand is an argument of an instruction.
type Operand struct {
	Kind           OperandKind
	Negated, Minus bool
	Subscripted    bool
	Index          int
	Bits           uint64
	Offset         int64
	Name           string
	Variable       *Variable
	Function       *Function
	Elements       []Operand

	unsigned bool // of an integer, within a constant expression
}
