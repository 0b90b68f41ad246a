// Each rank sends straight to its up to 26 neighbours, so that one round fills the corners too.
// Cells are packed on the device, and cross to the host in one copy for each field.
#include "grid/exchange.hpp"

#include <algorithm>
#include <optional>

#include "grid/ranks.hpp"
#include "lanewise/core/host_vector.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/work/transfers.hpp"
#include "runtime/work/waits.hpp"
#include "tensor/graph/storage.hpp"

namespace lanewise::detail::grid {
namespace {

struct Message {
  int peer;
  int tag;
  Box box;
  std::int64_t offset;  // In cells, from the start of its bundle.
};

/// The messages of one field in one direction of travel, end to end.
struct Bundle {
  std::vector<Message> messages;
  std::int64_t cells = 0;

  void add(int peer, int tag, const Box& box) {
    messages.push_back({peer, tag, box, cells});
    cells += box.shape().size();
  }
};

/// Whether the rank at `place` receives from the one `towards` it.
bool receives(const Halo& halo, const Triple& place, const Triple& towards) {
  return towards != Triple{} && std::ranges::all_of(axes, [&](int axis) {
           return towards[axis] == 0 || (halo.width[axis] > 0 &&
                                         halo.is_received(place, axis, towards[axis] > 0 ? 1 : 0));
         });
}

/// The cells that a rank receives from `towards`; or those that it sends for that purpose.
Box box_of(const Halo& halo, const Triple& place, const Triple& towards, bool sent) {
  Box box{};
  for (const int axis : axes) {
    const int size = halo.grid->size[axis];
    const int width = halo.width[axis];
    if (towards[axis] == 0) {
      // A stored halo belongs to the rank beside it, like the interior.
      const auto beyond = [&](int side) {
        const bool stored =
            rule_of(side_of(halo.edges, axis, side)).kind == BoundaryRule::Kind::stored;
        return stored && !halo.is_received(place, axis, side) ? width : 0;
      };
      box.begin[axis] = -beyond(0);
      box.end[axis] = size + beyond(1);
    } else {
      box.begin[axis] = (towards[axis] > 0 ? size : -width) - (sent ? towards[axis] * size : 0);
      box.end[axis] = box.begin[axis] + width;
    }
  }
  return box;
}

class FieldExchange {
 public:
  /// Starts to bring the outgoing cells to the host.
  FieldExchange(const Halo& halo, bool returns)
      : halo_(halo), grid_(*halo.grid), returns_(returns) {
    const Partition& partition = grid_.partition;
    const Triple place = partition.place_of(grid_.comm.rank());
    for (int tag = 0; tag < 27; ++tag) {
      const Triple towards = {tag / 9 - 1, tag / 3 % 3 - 1, tag % 3 - 1};
      if (receives(halo, place, towards))
        incoming_.add(partition.rank_at(place + towards), tag, box_of(halo, place, towards, false));
      const int receiver = partition.rank_at(place - towards);
      if (receives(halo, partition.place_of(receiver), towards))
        outgoing_.add(receiver, tag, box_of(halo, place, towards, true));
    }
    if (returns) std::swap(incoming_, outgoing_);
    const ArrayRef packed = allocate(outgoing_, MemoryKind::device);
    for (const Message& message : outgoing_.messages) slot(packed, message).assign(cells(message));
    download_.emplace(packed);
  }

  void post(Ranks& ranks) {
    const auto* from = static_cast<const std::byte*>(download_->wait());
    // Only now is reused memory known to be idle. Earlier, this would wait for the whole stream.
    arrived_ = allocate(incoming_, MemoryKind::pinned);
    auto* to = static_cast<std::byte*>(settle_pinned(arrived_));
    for (const Message& message : incoming_.messages)
      ranks.receive(message.peer, message.tag, bytes(to, message));
    for (const Message& message : outgoing_.messages)
      ranks.send(message.peer, message.tag, bytes(from, message));
  }

  void unpack() const {
    const ArrayRef packed = allocate(incoming_, MemoryKind::device);
    copy_array(packed, arrived_);
    for (const Message& message : incoming_.messages) {
      const Tensor target = cells(message);
      target.assign(returns_ ? target + slot(packed, message) : slot(packed, message));
    }
    if (!returns_) return;
    for (const Message& message : outgoing_.messages) cells(message).assign(0);
  }

 private:
  ArrayRef allocate(const Bundle& bundle, MemoryKind kind) const {
    return allocate_array(grid_.device, *halo_.cells.element, bundle.cells, kind);
  }
  Tensor cells(const Message& message) const {
    return Storage::wrap(grid_.part(halo_.cells, message.box));
  }
  static Tensor slot(ArrayRef packed, const Message& message) {
    packed.layout = Layout::contiguous(message.box.shape(), message.offset);
    return Storage::wrap(packed);
  }
  template <class Byte>
  std::span<Byte> bytes(Byte* start, const Message& message) const {
    const std::size_t size = size_of(grid_.type);
    return {start + message.offset * size, message.box.shape().size() * size};
  }

  const Halo& halo_;
  const GridLayout& grid_;
  bool returns_;
  Bundle incoming_, outgoing_;
  std::optional<Download> download_;
  ArrayRef arrived_;
};

void move_halos(std::span<const Halo> halos, bool returns, const std::function<void()>& meanwhile) {
  const auto travels = [](const Halo& halo) {
    return std::ranges::any_of(
        axes, [&](int axis) { return halo.grid->is_split(axis) && halo.width[axis] > 0; });
  };
  if (std::ranges::none_of(halos, travels)) return meanwhile();
  DeviceState& device = halos[0].grid->device;
  require_may_wait(device);
  Ranks& ranks = *halos[0].grid->comm.ranks();
  ranks.together([&] {
    std::vector<FieldExchange> fields;
    for (const Halo& halo : halos) {
      if (travels(halo)) fields.emplace_back(halo, returns);
    }
    // A GPU gets its work before the host waits for the cells. A CPU would not return from it.
    const bool posts_first = device.backend->runs_on_host;
    if (!posts_first) meanwhile();
    for (FieldExchange& field : fields) field.post(ranks);
    if (posts_first) meanwhile();
    ranks.wait();
    for (const FieldExchange& field : fields) field.unpack();
  });
}

}  // namespace

void exchange_halos(std::span<const Halo> halos, const std::function<void()>& meanwhile) {
  move_halos(halos, false, meanwhile);
}

void return_halo(const Halo& halo) {
  move_halos({&halo, 1}, true, [] {});
}

Tensor gather_parts(const Tensor& x, const Communicator& comm) {
  Ranks& ranks = *comm.ranks();
  std::vector<std::byte> own, all;
  ranks.together([&] {
    own = host_vector<std::byte>(x.size() * size_of(x.dtype()));
    all = host_vector<std::byte>(own.size() * comm.size());
    x.read_host({own.data(), x.dtype(), Layout::contiguous(x.shape())});
  });
  ranks.all_gather(own, all);
  Shape shape = expand_dims(x, 0).shape();
  shape[0] = comm.size();
  return tensor_from_host({all.data(), x.dtype(), Layout::contiguous(shape)}, x.device());
}

}  // namespace lanewise::detail::grid
