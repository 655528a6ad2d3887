package fatbin

import "encoding/binary"

// Toolkit returns the version of CUDA that built a container, as CUDART_VERSION gives it, or 0 if that cannot be told.
func Toolkit(container []byte) int {
	list, _ := entries(container) // a damaged container is reported when its code is used
	newest := 0
	for _, e := range list {
		switch e.Kind {
		case kindPTX:
			newest = max(newest, toolkitOfPTX(int(e.Major), int(e.Minor)))
		case kindCubin:
			newest = max(newest, toolkitOfCubin(&e))
		}
	}
	return newest
}

// toolkitOfPTX follows the release history in the PTX manual. CUDA 12.6 shares PTX 8.5 with 12.5.
func toolkitOfPTX(major, minor int) int {
	if major < 8 {
		return 0
	}
	if major == 8 && minor > 5 {
		minor++
	}
	return 1000*(major+4) + 10*minor
}

// toolkitOfCubin reads e_version, where CUDA 12 keeps its own version: 124 for 12.4.
func toolkitOfCubin(e *entry) int {
	const versionOffset = 20
	image, err := e.contents()
	if err != nil || len(image) < versionOffset+4 {
		return 0
	}
	version := int(binary.LittleEndian.Uint32(image[versionOffset:]))
	if version/10 != 12 {
		return 0
	}
	return 12000 + version%10*10
}
