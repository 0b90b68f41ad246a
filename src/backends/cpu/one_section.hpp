// Keeps a kernel's code and constants together for LLVM's older linker.
//
// Before version 18 that linker maps each section wherever the system finds room, but code reaches
// its constants by 32-bit distances. In a process with distant holes in its address space they
// overflow, and the kernel crashes. The large code model would cost a register and an addition for
// each constant, and LLVM 15 takes no memory manager from C. So all goes into one section:
//
//   .section .rodata.cst4       .text
//   .LCPI0_0: .long 1           .LCPI0_0: .long 1
//   .text                  ->   .text
//   callq memset@PLT            callq .Ljump.memset
//                               .Ljump.memset: jmpq *.Laddress.memset(%rip)
//                               .Laddress.memset: .quad memset
#pragma once

#include <string>
#include <string_view>

namespace lanewise::detail::cpu {

/// Rewrites assembly that LLVM has printed for an ELF target.
std::string in_one_section(std::string_view assembly);

}  // namespace lanewise::detail::cpu
