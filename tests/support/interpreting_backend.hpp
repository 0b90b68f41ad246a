// The base of test devices that run on the interpreter, and only compile for their real target.
#pragma once

#include "backends/reference/reference.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::tests {

class InterpretingBackend : public detail::Backend {
 public:
  explicit InterpretingBackend(const detail::Target& real)
      : inner_(detail::make_interpreter(real)) {
    target = real;
    runs_on_host = true;
  }

  std::unique_ptr<detail::Memory> allocate(std::size_t bytes, detail::MemoryKind kind) override {
    return inner_->allocate(bytes, kind);
  }
  std::unique_ptr<detail::Memory> borrow(std::uint64_t address, std::size_t bytes) override {
    return inner_->borrow(address, bytes);
  }
  std::unique_ptr<detail::Queue> create_queue() override { return inner_->create_queue(); }
  std::string generate(const detail::ir::Program& program) override {
    return inner_->generate(program);
  }
  std::unique_ptr<detail::Code> load(const std::string& binary,
                                     const detail::ir::Program& program) override {
    return inner_->load(binary, program);
  }

 private:
  std::unique_ptr<Backend> inner_;
};

}  // namespace lanewise::tests
