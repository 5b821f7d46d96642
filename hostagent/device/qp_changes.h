/// `ibv_modify_qp` in the terms of the built-in NIC.
#pragma once

#include "hostagent/device/adapter.h"

namespace weft::device {

/// `roce::QpState` keeps the order of libibverbs' states.
constexpr ibv_qp_state state_for_verbs(roce::QpState state) {
  return static_cast<ibv_qp_state>(state);
}
static_assert(state_for_verbs(roce::QpState::kError) == IBV_QPS_ERR &&
              state_for_verbs(roce::QpState::kSqd) == IBV_QPS_SQD);

roce::Access access_of(std::uint32_t flags);

/// Refuses a change that lacks an attribute that its transition needs, has one that it may not
/// have, or has a bad value. `known` holds all that earlier changes set, and gets this one's.
void modify_qp(Adapter& adapter, roce::Qpn qpn, roce::Service service, const QpChange& change,
               ibv_qp_attr& known);

}  // namespace weft::device
