// What an epilogue loads ahead of its body.
#pragma once

namespace fuser {

/// Values of any types, which `take<Place>` gives back.
template <class... Values>
struct Held {};

template <class First, class... Rest>
struct Held<First, Rest...> {
  First first;
  Held<Rest...> rest;
};

__device__ __forceinline__ Held<> hold() { return {}; }

template <class First, class... Rest>
__device__ __forceinline__ Held<First, Rest...> hold(First first,
                                                     Rest... rest) {
  return {first, hold(rest...)};
}

template <int Place, class... Values>
__device__ __forceinline__ auto take(const Held<Values...> &held) {
  if constexpr (Place == 0)
    return held.first;
  else
    return take<Place - 1>(held.rest);
}

} // namespace fuser
