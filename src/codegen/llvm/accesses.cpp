// Each access takes the first of these ways that works: a scalar, one vector, a scalar for each
// lane in straight code, and a loop over the lanes that are enabled.
#include "codegen/llvm/accesses.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

class Accessor {
 public:
  Accessor(Writer& out, const Machine& machine, const Access& access)
      : out_(out),
        machine_(machine),
        access_(access),
        type_(access.type == bool_ ? uint8 : access.type),
        mask_(out.both(access.running, access.enabled)),
        packed_(access.stride == size_of(type_)) {}

  Reg read() {
    const Reg zero = constant(type_, 0);
    if (access_.offset.is_uniform()) {
      const Reg value = out_.choose(
          any_enabled(), [&] { return out_.load(type_, false, address(access_.offset.value)); },
          [&] { return zero; }, Odds::likely);
      return access_.enabled.vector ? out_.select(access_.enabled, value, zero) : value;
    }
    if (is_masked_vector() && mask_.vector) return read_some();
    return out_.choose(
        out_.all(mask_), [&] { return read_all(); }, [&] { return read_some(); }, Odds::likely);
  }

  void write(const Reg& value) {
    if (access_.offset.is_uniform()) {
      out_.if_(any_enabled(), [&] {
        const Reg one = value.vector ? out_.extract(value, out_.first_lane(mask_)) : value;
        out_.store(one, address(access_.offset.value));
      });
    } else if (is_masked_vector() && mask_.vector && machine_.has_mask_registers()) {
      write_some(value);
    } else {
      out_.if_(
          out_.all(mask_), [&] { write_all(out_.splat(value)); }, [&] { write_some(value); },
          Odds::likely);
    }
  }

 private:
  Reg any_enabled() { return access_.enabled.vector ? out_.any(mask_) : access_.enabled; }
  bool is_vector() const { return packed_ && access_.offset.is_consecutive(); }
  bool is_masked_vector() const { return is_vector() && machine_.masks_accesses(size_of(type_)); }
  bool gathers() const { return machine_.has_mask_registers() && size_of(type_) >= 4; }
  std::string address(const Reg& offset) {
    return out_.advance(access_.base, offset, access_.stride);
  }
  std::string alignment() const { return fmt::format("i32 {}", size_of(type_)); }

  /// Calls one of LLVM's masked intrinsics. It loads if `value` is null.
  Reg masked(const Reg& mask, const Reg* value) {
    const bool whole = is_vector();
    const Reg offset = whole ? access_.offset.value : spread(out_, access_.offset);
    const std::string pointer = whole ? "ptr " + address(offset)
                                      : fmt::format("<{} x ptr> {}", out_.lanes, address(offset));
    const std::string types =
        out_.suffix(type_, true) + (whole ? ".p0" : fmt::format(".v{}p0", out_.lanes));
    const std::string lanes = out_.operand(out_.splat(mask));
    const std::string vector = out_.type(type_, true);
    if (value == nullptr) {
      return {type_, true,
              out_.call(vector, (whole ? "masked.load." : "masked.gather.") + types,
                        {pointer, alignment(), lanes, vector + " zeroinitializer"})};
    }
    out_.call("void", (whole ? "masked.store." : "masked.scatter.") + types,
              {out_.operand(out_.splat(*value)), pointer, alignment(), lanes});
    return {};
  }

  /// Whether lanes that are all enabled turn out to be consecutive, as most clamped indices are.
  /// Returns the test and the first offset.
  std::pair<Reg, Reg> test_consecutive() {
    const Lanes& offset = access_.offset;
    if (offset.has_step()) {
      return {out_.compare("eq", offset.step, integer(offset.step.type, 1)), offset.value};
    }
    const Reg first = out_.extract(offset.value, integer(int32, 0));
    return {out_.all(out_.compare("eq", offset.value, spread(out_, consecutive(first)))), first};
  }

  /// The address for each lane, when all are enabled, so that no offset has wrapped.
  std::vector<std::string> addresses() {
    const Lanes& offset = access_.offset;
    std::vector<std::string> pointers;
    const Reg step = offset.has_step() ? out_.resize(offset.step, int64) : Reg{};
    for (int lane = 0; lane < out_.lanes; ++lane) {
      pointers.push_back(lane > 0 && offset.has_step()
                             ? out_.advance(pointers.back(), step, access_.stride)
                             : address(out_.extract(offset.value, integer(int32, lane))));
    }
    return pointers;
  }

  Reg read_all() {
    if (is_vector()) return out_.load(type_, true, address(access_.offset.value));
    const auto gather = [&] {
      if (gathers()) return masked(every_lane(), nullptr);
      Reg result{type_, true, "poison"};
      int lane = 0;
      for (const std::string& pointer : addresses()) {
        result = out_.insert(result, out_.load(type_, false, pointer), lane++);
      }
      return result;
    };
    if (!packed_) return gather();
    const std::pair<Reg, Reg> test = test_consecutive();
    return out_.choose(
        test.first, [&] { return out_.load(type_, true, address(test.second)); }, gather);
  }

  void write_all(const Reg& value) {
    if (is_vector()) return out_.store(value, address(access_.offset.value));
    const auto scatter = [&] {
      if (gathers()) {
        masked(every_lane(), &value);
        return;
      }
      int lane = 0;
      for (const std::string& pointer : addresses()) {
        out_.store(out_.extract(value, integer(int32, lane++)), pointer);
      }
    };
    if (!packed_) return scatter();
    const std::pair<Reg, Reg> test = test_consecutive();
    out_.if_(test.first, [&] { out_.store(value, address(test.second)); }, scatter);
  }

  Reg read_some() {
    if (!mask_.vector) return out_.splat(constant(type_, 0));
    if (is_masked_vector() || gathers()) return masked(mask_, nullptr);
    return out_.each_lane(mask_, {spread(out_, access_.offset)}, &type_,
                          [&](const Reg& /*lane*/, const std::vector<Reg>& own) {
                            return out_.load(type_, false, address(own[0]));
                          });
  }

  void write_some(const Reg& value) {
    if (!mask_.vector) return;
    if (is_masked_vector() || gathers()) {
      masked(mask_, &value);
      return;
    }
    out_.each_lane(mask_, {spread(out_, access_.offset), value}, nullptr,
                   [&](const Reg& /*lane*/, const std::vector<Reg>& own) {
                     out_.store(own[1], address(own[0]));
                     return Reg{};
                   });
  }

  Writer& out_;
  const Machine& machine_;
  const Access& access_;
  const DType type_;  // As memory holds it.
  const Reg mask_;
  const bool packed_;
};

}  // namespace

Reg read(Writer& out, const Machine& machine, const Access& access) {
  const Reg value = Accessor(out, machine, access).read();
  return access.type == bool_ ? out.compare("ne", value, integer(uint8, 0)) : value;
}

void write(Writer& out, const Machine& machine, const Access& access, const Reg& value) {
  Accessor(out, machine, access).write(value.type == bool_ ? out.resize(value, uint8) : value);
}

}  // namespace lanewise::detail::llvm_ir
