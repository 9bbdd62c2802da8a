// Two layers whose weights are the same in every call, and have K contiguous.
func.func @layers(%x: tensor<{m}x{k}xf16>, %v: tensor<{n}x{k}xf16> {chert.weight})
    -> tensor<{m}x{n}xf16> {
}
