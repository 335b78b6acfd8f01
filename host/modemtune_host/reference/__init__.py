"""Independent float64 formulas that the firmware and the C decoder are checked against."""
