#include "backends/reference/race_detector.hpp"

namespace lanewise::detail {

RaceDetector::History& RaceDetector::history_of(const void* address, int size) {
  const std::uintptr_t cell = reinterpret_cast<std::uintptr_t>(address) / size;
  std::unique_ptr<Page>& page = pages_[cell / page_size * 16 + size];
  if (page == nullptr) page = std::make_unique<Page>();
  return (*page)[cell % page_size];
}

RaceDetector::Access RaceDetector::note(const void* address, int size, bool shared, Action action,
                                        const Access& access) {
  History& history = history_of(address, size);

  const auto is_past = [&](const Access& earlier) {
    return earlier.phase == 0 ||
           (earlier.group == access.group ? earlier.phase != access.phase : shared);
  };
  const auto is_own = [&](const Access& earlier) {
    return earlier.group == access.group && earlier.lane == access.lane;
  };
  const auto races = [&](const Access& earlier) {
    return !is_past(earlier) && !is_own(earlier) && !(earlier.atomic && access.atomic);
  };

  const bool agrees =
      action == Action::write_same_value && !history.writer.atomic && !access.atomic;
  if (races(history.writer) && !agrees) return history.writer;
  if (action == Action::read) {
    // A plain read races with more than an atomic one does, so it is the one to keep.
    const auto yields = [&](const Access& kept) {
      return is_past(kept) || (kept.atomic && !access.atomic);
    };
    if (yields(history.readers[0])) {
      history.readers[0] = access;
    } else if (!is_own(history.readers[0]) && yields(history.readers[1])) {
      history.readers[1] = access;
    }
    return {};
  }
  for (const Access& reader : history.readers) {
    if (races(reader)) return reader;
  }
  // An earlier lane's atomic stays, so that this lane's later plain access still meets it.
  if (is_past(history.writer) || (is_own(history.writer) && !access.atomic))
    history.writer = access;
  return {};
}

}  // namespace lanewise::detail
