package sim

// TimedOnAnotherGPU reports whether the snapshot has timing state, and that is of a GPU with another config.
func (s *Snapshot) TimedOnAnotherGPU(gpu *Config) bool {
	hash, err := (&Device{gpu: *gpu.model()}).configHash()
	return err == nil && s.saved.Timing != nil && s.saved.Timing.GPU != hash
}
