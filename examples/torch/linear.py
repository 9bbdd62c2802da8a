#!/usr/bin/env python3
"""linear.py DIR/lib/libchert-c.so: x @ w for any number of rows, on a GPU or else the emulator."""
import sys
from ctypes import CDLL, byref, c_char_p, c_int64, c_size_t, c_void_p

import torch

SOURCE = b"""
!x = !migraphx.shaped<?x256xf16, 256x1>
!w = !migraphx.shaped<256x64xf16, 64x1>
!y = !migraphx.shaped<?x64xf16, 64x1>
func.func @linear(%x: !x, %w: !w) -> !y {
  %y = migraphx.dot %x, %w : !x, !w -> !y
  return %y : !y
}"""
chert = CDLL(sys.argv[1])
chert.chert_message.restype, chert.chert_function_at.restype = c_char_p, c_void_p


def check(status: int) -> None:
    if status:
        sys.exit(chert.chert_message().decode())


device = "cuda" if torch.cuda.is_available() else "cpu"
x, w = (torch.rand(shape, device=device).half() for shape in [(77, 256), (256, 64)])
program, size, rows = c_void_p(), c_size_t(), byref(c_int64(len(x)))
options = (c_int64 * 5)(device == "cpu")  # CHERT_GPU or CHERT_EMULATOR, and four null strings
check(chert.chert_load(SOURCE, c_size_t(len(SOURCE)), options, byref(program)))
linear = c_void_p(chert.chert_function_at(program, c_size_t(0)))
check(chert.chert_workspace_bytes(linear, rows, byref(size)))
y, workspace = x.new_empty(len(x), 64), x.new_empty(size.value, dtype=torch.uint8)
buffers = (c_void_p * 3)(x.data_ptr(), w.data_ptr(), y.data_ptr())
stream = c_void_p(torch.cuda.current_stream().cuda_stream if device == "cuda" else None)
check(chert.chert_launch(linear, rows, buffers, c_void_p(workspace.data_ptr()), stream))
torch.testing.assert_close(y, (x.float() @ w.float()).half())
print("the result agrees with PyTorch's")
