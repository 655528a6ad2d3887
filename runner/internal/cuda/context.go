package cuda

import "cmp"

// primaryContext is the handle of the context that the runtime uses.
const primaryContext = 0x10

// contexts are handles and no more: all share the device's memory, modules and streams.
type contexts struct {
	initialized bool
	retained    int // how often the primary one is
	runtimeUsed bool
	others      table[context]
}

type context struct{}

func (s *server) usePrimaryContext() {
	if s.initialized, s.runtimeUsed = true, true; len(s.thread.contexts) == 0 {
		s.thread.contexts = []uint64{primaryContext}
	}
}

func (s *server) currentContext() uint64 {
	if stack := s.thread.contexts; len(stack) > 0 {
		return stack[len(stack)-1]
	}
	return 0
}

func (s *server) isContext(handle uint64) bool {
	return handle == primaryContext || s.others.items[handle] != nil
}

func (s *server) checkContext(needs need) error {
	switch {
	case !s.initialized:
		return errNotInitialized
	case needs == needsContext && !s.call.Posted && !s.isContext(s.currentContext()):
		return errInvalidContext
	}
	return nil
}

func contextCalls() calls {
	return calls{
		"cuCtxCreate_v2": onDevice(2, (*server).createContext),
		"cuCtxCreate_v3": onDevice(4, (*server).createContext),
		"cuCtxCreate_v4": onDevice(3, (*server).createContext),
		"cuCtxDestroy cuCtxDestroy_v2 cuCtxDetach": (*server).destroyContext,
		"cuCtxGetCurrent":                          func(s *server, a arguments) error { return put(s, a[0], s.currentContext()) },
		"cuCtxPushCurrent cuCtxPushCurrent_v2":     (*server).pushContext,
		"cuCtxPopCurrent cuCtxPopCurrent_v2": func(s *server, a arguments) error {
			if len(s.thread.contexts) == 0 {
				return errInvalidContext
			}
			return offer(s, a[0], s.popContext())
		},
		"cuCtxSetCurrent": func(s *server, a arguments) error {
			if a[0] != 0 && !s.isContext(a[0]) {
				return errInvalidContext
			}
			if s.popContext(); a[0] == 0 {
				return nil
			}
			return s.pushContext(a)
		},
		"cuCtxGetDevice cuCtxGetDevice_v2": func(s *server, a arguments) error { return cmp.Or(s.checkContext(needsContext), s.put32(a[0], 0)) },
		"cuCtxGetApiVersion":               without(0, giving(3020)),

		"cuDevicePrimaryCtxRetain": onDevice(1, func(s *server, a arguments) error {
			s.retained++
			return put(s, a[0], uint64(primaryContext))
		}),
		"cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2": onDevice(0, func(s *server, _ arguments) error {
			if s.retained == 0 {
				return errInvalidContext
			}
			s.retained--
			return s.resetIfUnused()
		}),
		"cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2":       onDevice(0, func(s *server, _ arguments) error { return s.reset() }),
		"cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2": onDevice(0, func(s *server, a arguments) error { return choose(&s.flags, a[1], 0xff) }),
		"cuDevicePrimaryCtxGetState": onDevice(0, func(s *server, a arguments) error {
			return cmp.Or(s.put32(a[1], s.flags), put(s, a[2], asInt(s.retained > 0 || s.runtimeUsed)))
		}),
	}
}

func asInt(truth bool) int32 {
	if truth {
		return 1
	}
	return 0
}

func (s *server) createContext(a arguments) error {
	handle := s.others.add(&context{})
	s.thread.contexts = append(s.thread.contexts, handle)
	return put(s, a[0], handle)
}

func (s *server) destroyContext(a arguments) error {
	if _, err := s.others.take(a[0], errInvalidContext); err != nil {
		return err
	}
	if s.currentContext() == a[0] {
		s.popContext()
	}
	return s.resetIfUnused()
}

func (s *server) resetIfUnused() error {
	if s.runtimeUsed || s.retained > 0 || len(s.others.items) > 0 {
		return nil
	}
	return s.reset()
}

func (s *server) pushContext(a arguments) error {
	if !s.isContext(a[0]) {
		return errInvalidContext
	}
	s.thread.contexts = append(s.thread.contexts, a[0])
	return nil
}

func (s *server) popContext() uint64 {
	current := s.currentContext()
	s.thread.contexts = s.thread.contexts[:max(len(s.thread.contexts)-1, 0)]
	return current
}
