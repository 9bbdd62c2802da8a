!x = !migraphx.shaped<${m}x${k}x${type}, ${k}x1>
!wq = !migraphx.shaped<${k}x${q}x${type}, 1x${k}>
!wkv = !migraphx.shaped<${k}x${kv}x${type}, 1x${k}>
!q = !migraphx.shaped<${m}x${q}x${type}, ${q}x1>
!bias = !migraphx.shaped<${m}x${q}x${type}, 0x1>
!kv = !migraphx.shaped<${m}x${kv}x${type}, ${kv}x1>

func.func @qkv(%x: !x, %wq: !wq, %wk: !wkv, %wv: !wkv, %bias: !bias) -> (!q, !kv, !kv) {
  %product = migraphx.dot %x, %wq : !x, !wq -> !q
  %q = migraphx.add %product, %bias : !q, !bias -> !q
  %k = migraphx.dot %x, %wk : !x, !wkv -> !kv
  %v = migraphx.dot %x, %wv : !x, !wkv -> !kv
  return %q, %k, %v : !q, !kv, !kv
}
