// Records a scan of several values across a group.
#include "ir/group_scan.hpp"

#include <bit>

#include "core/report.hpp"
#include "lanewise/lang/group.hpp"
#include "lanewise/lang/subgroup.hpp"
#include "lang/refusal.hpp"

namespace lanewise {

using namespace detail;

std::vector<Scanned> group_scan(ScanBy kind, const std::vector<Value>& values, int subgroup_size,
                                Location where) {
  if (values.empty()) return {};
  Recorder& recorder = Recorder::current();
  if (recorder.builder.program().group.rank() == 0) {
    refuse("group_scan needs a stated group size.",
           "give the kernel the option {.group = {256}}, or another size.", where);
  }
  if (subgroup_size < 1 || subgroup_size > 64 || !std::has_single_bit(0U + subgroup_size)) {
    refuse(fmt::format("group_scan is given the subgroup size {}.", subgroup_size),
           "give a power of two up to the device's size, or leave it out.", where);
  }
  const bool orders = kind == ScanBy::min || kind == ScanBy::max;
  const DType type = type_under(orders ? TypeRule::ordered : TypeRule::number, {values[0]});
  std::vector<ir::Expr> operands;
  for (const Value& value : values) {
    if (value.dtype() != values[0].dtype()) {
      refuse(fmt::format("group_scan is given both {} and {}.", to_string(values[0].dtype()),
                         to_string(value.dtype())),
             "lw::cast the values to one type, or scan them apart.", where);
    }
    operands.push_back(recorder.read(value.operand(), type));
  }
  if (subgroup_size > 1 && recorder.builder.program().bounds == Bounds::report) {
    record_check((lanewise::subgroup_size() >= subgroup_size).handle(),
                 "group_scan is given a larger subgroup size than the device has", where);
  }
  // The lanes may still be reading the totals of the iteration before.
  if (recorder.in_loop()) statement(Op::barrier, where);

  constexpr Op combiners[] = {Op::add, Op::mul, Op::min, Op::max};
  recorder.builder.set_site(recorder.site(where));
  const std::vector<ir::GroupScan> scans =
      ir::scan_group(recorder.builder, combiners[static_cast<int>(kind)], operands, subgroup_size);
  recorder.builder.set_site(0);
  const auto held = [&](ir::Expr part) { return Value(recorder.hold(part), type); };
  std::vector<Scanned> results;
  results.reserve(scans.size());
  for (const ir::GroupScan& scan : scans)
    results.push_back({held(scan.inclusive), held(scan.exclusive), held(scan.total)});
  return results;
}

}  // namespace lanewise
