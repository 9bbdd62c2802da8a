// A gated layer of 5 experts, of which each token has chosen one.
!x = tensor<${tokens}x1x128x${type}>
!up = tensor<${tokens}x128x576x${type}>
!down = tensor<${tokens}x576x128x${type}>
!h = tensor<${tokens}x1x576xf32>
!y = tensor<${tokens}x1x128xf32>
!ids = tensor<${tokens}x1xi32>

func.func @experts(%x: !x, %ids: !ids ${ids}, %gates: tensor<5x128x576x${type}>, %ups: tensor<5x128x576x${type}>,
                   %downs: tensor<5x576x128x${type}>) -> !x {
  %gate = tensor.gather %gates[%ids] gather_dims([0]) : (tensor<5x128x576x${type}>, !ids) -> !up
  %up = tensor.gather %ups[%ids] gather_dims([0]) : (tensor<5x128x576x${type}>, !ids) -> !up
  %down = tensor.gather %downs[%ids] gather_dims([0]) : (tensor<5x576x128x${type}>, !ids) -> !down
  %zeros = arith.constant dense<0.0> : !h
  %g = linalg.batch_matmul ins(%x, %gate : !x, !up) outs(%zeros : !h) -> !h
  %u = linalg.batch_matmul ins(%x, %up : !x, !up) outs(%zeros : !h) -> !h
  %open = arith.maximumf %g, %zeros : !h
  %gated = arith.mulf %open, %u : !h
  %h = arith.truncf %gated : !h to tensor<${tokens}x1x576x${type}>
  %start = arith.constant dense<0.0> : !y
  %y = linalg.batch_matmul ins(%h, %down : tensor<${tokens}x1x576x${type}>, !down) outs(%start : !y) -> !y
  %result = arith.truncf %y : !y to !x
  return %result : !x
}
