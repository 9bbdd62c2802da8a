func.func @double(%x: tensor<4x${t}>) -> tensor<4x${t}> {
  %sum = arith.addf %x, %x : tensor<4x${t}>
  return %sum : tensor<4x${t}>
}
