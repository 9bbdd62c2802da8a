!x = tensor<?x?xf16>

func.func @softmax(%x: !x {chert.sizes = ["rows", {name = "columns", ${bounds}}]}) -> !x {
  %0 = linalg.softmax dimension(1) ins(%x : !x) outs(%x : !x) -> !x
  return %0 : !x
}
