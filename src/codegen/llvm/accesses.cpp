// Each access takes the first of these ways that works: a scalar, one vector, the hardware's
// gather, a scalar for each lane in straight code, and a loop over the lanes that are enabled.
#include "codegen/llvm/accesses.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

/// Irregular accesses are long to compile. Past this many gathers in scalars, and this many tests
/// for consecutive offsets, a kernel calls one shared copy.
constexpr int inline_gathers = 6;
constexpr int inline_tests = 32;

/// `element_for(lane)` counts through the lanes of both vectors.
template <class ElementFor>
Reg mix(Writer& out, const Reg& a, const Reg& b, const ElementFor& element_for) {
  std::string choices;
  for (int lane = 0; lane < out.lanes; ++lane)
    choices += fmt::format("{}i32 {}", lane == 0 ? "" : ", ", element_for(lane));
  return {a.type, true,
          out.named("shufflevector {}, {}, {} <{}>", out.operand(a), out.operand(b),
                    out.type(int32, true), choices)};
}

/// The two vectors of memory behind an alternating access.
class Alternation {
 public:
  Alternation(Writer& out, const Access& access)
      : out_(out), access_(access), mask_(out.both(access.running, access.enabled)) {
    start_ = out.advance(access.base, access.offset.value, access.stride);
    if (access.offset.step.is(-2))
      start_ = out.advance(start_, -2 * access.stride * (out.lanes - 1));
  }

  /// The second vector starts one element early, so that it does not pass the last lane's.
  Reg read(bool is_masked) {
    const int lanes = out_.lanes;
    const auto load = [&](int first) {
      if (!is_masked) return out_.load(access_.type, true, address(first));
      const std::string vector = out_.type(access_.type, true);
      return Reg{access_.type, true,
                 out_.call(vector, "masked.load." + suffix(),
                           {"ptr " + address(first), alignment(), mask_from(first, false),
                            vector + " zeroinitializer"})};
    };
    const Reg low = load(0), high = load(lanes - 1);
    return mix(out_, low, high, [&](int lane) {
      const int element = 2 * in_order(lane);
      return element < lanes ? element : element + 1;
    });
  }

  void write(const Reg& even, const Reg& odd, bool is_masked) {
    for (const int first : {0, out_.lanes}) {
      const Reg pairs = mix(out_, even, odd,
                            [&](int k) { return in_order((first + k) / 2) + k % 2 * out_.lanes; });
      if (!is_masked) {
        out_.store(pairs, address(first));
        continue;
      }
      out_.call(
          "void", "masked.store." + suffix(),
          {out_.operand(pairs), "ptr " + address(first), alignment(), mask_from(first, true)});
    }
  }

 private:
  /// From the order of lanes to that of memory, and back.
  int in_order(int k) const { return access_.offset.step.is(2) ? k : out_.lanes - 1 - k; }
  std::string address(int element) { return out_.advance(start_, element * access_.stride); }
  std::string suffix() const { return out_.suffix(access_.type, true) + ".p0"; }
  std::string alignment() const { return fmt::format("i32 {}", access_.stride); }
  std::string mask_from(int first, bool has_odd) {
    return out_.operand(mix(out_, out_.splat(mask_), out_.splat(constant(bool_, 0)), [&](int k) {
      return has_odd || (first + k) % 2 == 0 ? in_order((first + k) / 2) : out_.lanes;
    }));
  }

  Writer& out_;
  const Access& access_;
  const Reg mask_;
  std::string start_;
};

/// Reads if `value` is null, and otherwise writes it. Nothing is returned for a write.
class Accessor {
 public:
  Accessor(Writer& out, const Machine& machine, const Access& access, const Reg* value)
      : out_(out),
        machine_(machine),
        access_(access),
        value_(value),
        type_(access.type == bool_ ? uint8 : access.type),
        mask_(out.both(access.running, access.enabled)),
        packed_(access.stride == size_of(type_)) {}

  Reg run() {
    if (access_.offset.is_uniform()) return move_scalar();
    if (!packed_) return move_scattered();
    if (value_ == nullptr && is_alternating(access_)) {
      Alternation pairs(out_, access_);
      return either(
          out_.all(mask_), [&] { return pairs.read(false); },
          [&] {
            return machine_.masks_accesses(size_of(type_)) ? pairs.read(true) : call_shared_copy();
          },
          Odds::likely);
    }
    const bool cheap_mask = value_ == nullptr || machine_.has_mask_registers();
    if (is_masked_vector() && mask_.vector && cheap_mask) return move_masked();
    if (!is_vector() && out_.count("test") > inline_tests) return call_shared_copy();
    // Offsets that the analysis could not follow, such as clamped ones, are often consecutive.
    const Lanes& offset = access_.offset;
    const Reg first = out_.extract(offset.value, integer(int32, 0));
    Reg plain = out_.all(mask_);
    if (!offset.has_step()) {
      const Reg in_line = out_.compare("eq", offset.value, spread(out_, consecutive(first)));
      plain = out_.both(plain, out_.all(in_line));
    } else if (!offset.is_consecutive()) {
      plain = out_.both(plain, out_.compare("eq", offset.step, integer(offset.step.type, 1)));
    }
    return either(
        plain, [&] { return move_vector(first); }, [&] { return move_scattered(); },
        offset.is_consecutive() ? Odds::likely : Odds::even);
  }

  Reg call_shared_copy() {
    std::vector<Reg> args{spread(out_, access_.offset), out_.splat(mask_)};
    if (value_ != nullptr) args.push_back(out_.splat(*value_));
    const std::string name =
        fmt::format("{}.{}.{}.{}", value_ == nullptr ? "gather" : "scatter",
                    out_.suffix(type_, false), out_.suffix(args[0].type, false), access_.stride);
    return out_.subroutine(
        name, access_.base, args, value_ == nullptr ? &type_ : nullptr,
        [&](Writer& inner, const std::string& base, const std::vector<Reg>& own) {
          const Access access{type_, base, access_.stride, {own[0]}, own[1], every_lane(), false};
          Accessor copy(inner, machine_, access, value_ == nullptr ? nullptr : &own[2]);
          copy.is_shared_copy_ = true;
          return copy.run();
        });
  }

 private:
  bool is_vector() const { return packed_ && access_.offset.is_consecutive(); }
  bool is_masked_vector() const { return is_vector() && machine_.masks_accesses(size_of(type_)); }
  std::string address(const Reg& offset) {
    return out_.advance(access_.base, offset, access_.stride);
  }

  Reg either(const Reg& condition, const Writer::Expression& then,
             const Writer::Expression& otherwise, Odds odds) {
    if (value_ == nullptr) return out_.choose(condition, then, otherwise, odds);
    out_.if_(condition, then, otherwise, odds);
    return {};
  }

  Reg move_scalar() {
    const Reg any = access_.enabled.vector ? out_.any(mask_) : access_.enabled;
    const auto move = [&] {
      const std::string pointer = address(access_.offset.value);
      if (value_ == nullptr) return out_.load(type_, false, pointer);
      out_.store(value_->vector ? out_.extract(*value_, out_.first_lane(mask_)) : *value_, pointer);
      return Reg{};
    };
    Reg result = either(any, move, [&] { return constant(type_, 0); }, Odds::likely);
    if (value_ != nullptr || !access_.enabled.vector) return result;
    return out_.select(access_.enabled, result, constant(type_, 0));
  }

  Reg move_vector(const Reg& first) {
    if (value_ == nullptr) return out_.load(type_, true, address(first));
    out_.store(out_.splat(*value_), address(first));
    return {};
  }

  /// Calls one of LLVM's masked intrinsics.
  Reg move_masked() {
    const bool whole = is_vector();
    const std::string pointer =
        whole ? "ptr " + address(access_.offset.value)
              : fmt::format("<{} x ptr> {}", out_.lanes, address(spread(out_, access_.offset)));
    const std::string types =
        out_.suffix(type_, true) + (whole ? ".p0" : fmt::format(".v{}p0", out_.lanes));
    const std::string alignment = fmt::format("i32 {}", size_of(type_));
    const std::string mask = out_.operand(out_.splat(mask_));
    const std::string vector = out_.type(type_, true);
    if (value_ == nullptr) {
      return {type_, true,
              out_.call(vector, (whole ? "masked.load." : "masked.gather.") + types,
                        {pointer, alignment, mask, vector + " zeroinitializer"})};
    }
    out_.call("void", (whole ? "masked.store." : "masked.scatter.") + types,
              {out_.operand(out_.splat(*value_)), pointer, alignment, mask});
    return {};
  }

  Reg move_scattered() {
    if (is_vector() && !mask_.vector) return out_.splat(constant(type_, 0));  // No lane is enabled.
    if (is_masked_vector()) return move_masked();
    const bool in_hardware = machine_.has_mask_registers() && size_of(type_) >= 4;
    if (in_hardware && !machine_.has_slow_gathers()) return move_masked();
    const auto move_compactly = [&] { return in_hardware ? move_masked() : call_shared_copy(); };
    if (is_vector() && value_ == nullptr && machine_.guards_only_pages()) return read_with_extras();
    if (is_vector() || out_.count("gather") > inline_gathers) return move_compactly();
    return either(
        out_.all(mask_), [&] { return move_all(access_.offset); },
        [&] {
          if (value_ == nullptr && out_.lanes <= few_lanes) return read_with_repeats();
          return is_shared_copy_ && !in_hardware ? move_some() : move_compactly();
        },
        Odds::likely);
  }

  /// A whole vector cannot fault if it lies in one page with an enabled lane. The load is volatile,
  /// so that LLVM concludes nothing from the bytes outside the array, which are dropped.
  Reg read_with_extras() {
    constexpr int least_page = 4096;
    const std::string pointer = address(access_.offset.value);
    const Reg start{uint32, false, out_.named("ptrtoint ptr {} to i32", pointer)};
    const Reg fits = out_.compare("ule", out_.binary("and", start, integer(uint32, least_page - 1)),
                                  integer(uint32, least_page - out_.lanes * size_of(type_)));
    const auto read_all = [&] {
      const Reg all{
          type_, true,
          out_.named("load volatile {}, ptr {}, align 1", out_.type(type_, true), pointer)};
      return out_.select(mask_, all, constant(type_, 0));
    };
    return out_.choose(
        out_.both(fits, out_.any(mask_)), read_all, [&] { return call_shared_copy(); },
        Odds::likely);
  }

  /// The lanes that are not enabled read the element of one that is.
  Reg read_with_repeats() {
    const Reg mask = out_.splat(mask_);
    const auto zeros = [&] { return out_.splat(constant(type_, 0)); };
    const auto read_all = [&] {
      const Reg offsets = spread(out_, access_.offset);
      const Reg safe = out_.extract(offsets, out_.first_lane(mask));
      return out_.select(mask, move_all({out_.select(mask, offsets, out_.splat(safe))}), zeros());
    };
    return out_.choose(out_.any(mask), read_all, zeros, Odds::likely);
  }

  /// Every lane is enabled, so no offset has wrapped.
  Reg move_all(const Lanes& offset) {
    const Reg step = offset.has_step() ? out_.resize(offset.step, int64) : Reg{};
    Reg result{type_, true, "poison"};
    std::string pointer;
    for (int lane = 0; lane < out_.lanes; ++lane) {
      pointer = lane > 0 && offset.has_step()
                    ? out_.advance(pointer, step, access_.stride)
                    : address(out_.extract(offset.value, integer(int32, lane)));
      if (value_ == nullptr) {
        result = out_.insert(result, out_.load(type_, false, pointer), lane);
      } else {
        out_.store(out_.extract(*value_, integer(int32, lane)), pointer);
      }
    }
    return result;
  }

  Reg move_some() {
    std::vector<Reg> operands{access_.offset.value};
    if (value_ != nullptr) operands.push_back(*value_);
    return out_.each_lane(mask_, operands, value_ == nullptr ? &type_ : nullptr,
                          [&](const Reg& /*lane*/, const std::vector<Reg>& own) {
                            if (value_ == nullptr) return out_.load(type_, false, address(own[0]));
                            out_.store(own[1], address(own[0]));
                            return Reg{};
                          });
  }

  Writer& out_;
  const Machine& machine_;
  const Access& access_;
  const Reg* value_;
  const DType type_;  // As memory holds it.
  const Reg mask_;
  const bool packed_;
  bool is_shared_copy_ = false;
};

}  // namespace

Reg read(Writer& out, const Machine& machine, const Access& access) {
  const Reg value = Accessor(out, machine, access, nullptr).run();
  return access.type == bool_ ? out.compare("ne", value, integer(uint8, 0)) : value;
}

void write(Writer& out, const Machine& machine, const Access& access, const Reg& value) {
  const Reg stored = value.type == bool_ ? out.resize(value, uint8) : value;
  Accessor(out, machine, access, &stored).run();
}

bool is_alternating(const Access& access) {
  return access.type != bool_ && access.stride == size_of(access.type) &&
         (access.offset.step.is(2) || access.offset.step.is(-2));
}

void write_pairs(Writer& out, const Machine& machine, const Access& first, const Reg& first_value,
                 const Access& second, const Reg& second_value) {
  const Reg a = out.splat(first_value), b = out.splat(second_value);
  Alternation pairs(out, first);
  const auto write_all = [&] { pairs.write(a, b, false); };
  const auto write_some = [&] {
    if (machine.masks_accesses(size_of(first.type))) return pairs.write(a, b, true);
    Accessor(out, machine, first, &a).call_shared_copy();
    Accessor(out, machine, second, &b).call_shared_copy();
  };
  out.if_(out.all(out.both(first.running, first.enabled)), write_all, write_some, Odds::likely);
}

}  // namespace lanewise::detail::llvm_ir
