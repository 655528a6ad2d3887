package sass

import "strings"

// opcodesByClass has the instruction sets from Kepler to Hopper, under the words of config.OpcodeClasses.
// No opcode has changed its meaning between them, so one table serves all.
var opcodesByClass = map[string]string{
	"logic": `B2R BFE BFI BMSK CS2R CSET CSETP CSMTEST GETLMEMBASE ICMP ISET ISETP LEPC LOP LOP3 LOP32I MOV MOV32I
		P2R PLOP3 PRMT PSET PSETP QSPC R2B R2P SEL SETCTAID SETLMEMBASE SGXT SHF SHL SHR VOTE VOTE_VTG
		F2IP I2FP I2IP SUBFM SUCLAMP SUEAU`,
	"bit_count":        "BREV FLO POPC",
	"special_register": "S2R",
	"fp16_convert":     "F2FP",
	"convert":          "F2F F2I FRND I2F I2I",
	"shuffle":          "MATCH MOVM SHFL",
	"int_add":          "IABS IADD IADD3 IADD32I ISAD ISCADD ISCADD32I ISUB LEA VABSDIFF VABSDIFF4 VADD VIADD",
	"int_minmax":       "IMNMX VIADDMNMX VIMNMX VIMNMX3 VMNMX",
	"int_mul":          "IMUL IMUL32I",
	"int_mad":          "IDP IDP4A IMAD IMADSP XMAD",

	"fp16":         "HADD2 HADD2_32I HFMA2 HFMA2_32I HMNMX2 HMUL2 HMUL2_32I HSET2 HSETP2",
	"fp32_add":     "FADD FADD32I FSWZADD",
	"fp32_minmax":  "FCHK FCMP FMNMX FSEL FSET FSETP FSWZ RRO",
	"fp32_mul":     "FMUL FMUL32I",
	"fp32_fma":     "FFMA FFMA32I",
	"fp64_add":     "DADD",
	"fp64_minmax":  "DMNMX",
	"fp64_compare": "DSET DSETP",
	"fp64_mul":     "DMUL",
	"fp64_fma":     "DFMA",
	"approximate":  "MUFU",
	"tensor":       "BGMMA BMMA DMMA HGMMA HMMA IGMMA IMMA QGMMA QMMA",

	"uniform": `R2UR REDUX S2UR UBMSK UBREV UCLEA UF2FP UFLO UIADD3 UIMAD UISETP ULDC ULEA ULEPC ULOP ULOP3 ULOP32I UMOV UP2UR
		UPLOP3 UPOPC UPRMT UPSETP UR2UP USEL USGXT USHF USHL USHR VOTEU`,
	// A trace has no addresses for textures and surfaces, so they take a fixed time.
	"texture":    "SUATOM SULD SULDGA SUQUERY SURED SUST SUSTGA TEX TEXS TLD TLD4 TLD4S TLDS TMML TXD TXQ",
	"param_load": "LDC",

	"branch": `BMOV BPT BRA BREAK BRK BRX BRXU BSSY BSYNC CAL CALL CONT ELECT ENDCOLLECTIVE JCAL JMP JMX JMXU KILL NANOSLEEP
		PBK PCNT PEXIT PRET RET RPCMOV RTT SSY SYNC WARPSYNC YIELD`,
	"control": `ACQBULK CCTL CCTLL CCTLT CGAERRBAR DEPBAR ERRBAR EXIT FENCE LDGDEPBAR NOP PMTRIG PREEXIT USETMAXREG USETSHMSZ
		UTMACCTL UTMACMDFLUSH WARPGROUP WARPGROUPSET REPLAY_START REPLAY_END`,
	"barrier": "BAR",
	"fence":   "MEMBAR",

	"load":          "LD",
	"store":         "ST",
	"atomic":        "ATOM",
	"global_load":   "LDG LDGSTS",
	"global_store":  "STG",
	"global_atomic": "ATOMG RED REDG",
	"shared_load":   "LDS LDSLK LDSM",
	"shared_store":  "STS STSCUL STSM",
	"shared_atomic": "ATOMS",
	"local_load":    "LDL",
	"local_store":   "STL",

	bulkCopyClass: "UBLKCP UBLKPF UBLKRED UTMALDG UTMAPF UTMAREDG UTMASTG",
	mbarrierClass: "ARRIVES SYNCS",
	clusterClass:  "REDAS STAS UCGABAR_ARV UCGABAR_WAIT",
}

// classOfOpcode is that table turned round.
var classOfOpcode = func() map[string]string {
	classes := map[string]string{}
	for class, opcodes := range opcodesByClass {
		for opcode := range strings.FieldsSeq(opcodes) {
			classes[opcode] = class
		}
	}
	return classes
}()

// classWord returns an instruction's class, or "". What the config says wins, and the more of the opcode a key has, the better.
func classWord(in *Instruction, given map[string]string) string {
	for key := strings.ToLower(in.Opcode); len(given) > 0; {
		if class := given[key]; class != "" {
			return strings.ToLower(class)
		}
		dot := strings.LastIndexByte(key, '.')
		if dot < 0 {
			break
		}
		key = key[:dot]
	}
	return classOfOpcode[in.Name()]
}
