// What both kinds of tiling do with a body's axes: order them, join them, and see what is aligned.
#pragma once

#include "tensor/graph/counts.hpp"
#include "tensor/schedule/body.hpp"

namespace lanewise::detail::tensor {

/// The index of the access that moves the most bytes. Among equals, a store.
Affine guide_of(const Body& body);

/// The axes in a role by falling stride in `guide`, with neighbours made one where every place
/// walks them so. There is at least one.
std::vector<int> arrange(Body& body, Axis::Role role, const Affine& guide);

/// Whether a place walks these axes as one.
bool walks_as_one(const Body& body, const Place& place, std::span<const int> axes);
/// Replaces the axes of `list` from `first` on by one, whose digits they become.
void join_axes(Body& body, std::vector<int>& list, std::size_t first);

/// The most adjacent indices on an axis whose elements fit a GPU's widest access.
int widest_tile(const Body& body, int axis, const Machine& machine);
/// Whether the stores along an axis, and most of the loads, would be aligned accesses of a tile.
bool is_aligned(const Body& body, const std::vector<ArrayInfo>& arrays, int axis, int tile);
/// Whether a load may be outside its array. Only a speculative one can.
bool may_stray(const Body& body, const Place& place, const ArrayInfo& array);

/// Gives the inner axes their tiles and walks.
void tile_inner_axes(Body& body, const std::vector<ArrayInfo>& arrays, const Machine& machine);

}  // namespace lanewise::detail::tensor
