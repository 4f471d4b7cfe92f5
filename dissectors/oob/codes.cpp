#include "dissectors/oob/codes.h"

#include <span>

#include <fmt/core.h>

#include "dissectors/core/base/text.h"

namespace fabscope::oob {
namespace {

using enum Era;

struct Code {
  std::uint32_t value;
  std::string_view name;
  Era first;
  Era last;
};

constexpr auto kTags = std::to_array<Code>({{1, "DAEMON", v1_3, prrte},
                                            {2, "IOF_HNP", v1_3, prrte},
                                            {3, "IOF_PROXY", v1_3, prrte},
                                            {4, "XCAST_BARRIER", v1_3, prrte},
                                            {5, "PLM", v1_3, prrte},
                                            {6, "PLM_PROXY", v1_3, v1_8},
                                            {6, "LAUNCH_RESP", v2, prrte},
                                            {7, "ERRMGR", v1_3, prrte},
                                            {8, "WIREUP", v1_3, prrte},
                                            {9, "RML_INFO_UPDATE", v1_3, prrte},
                                            {10, "ORTED_CALLBACK", v1_3, v3},
                                            {10, "PRTED_CALLBACK", prrte, prrte},
                                            {11, "APP_LAUNCH_CALLBACK", v1_3, v1_5},
                                            {11, "ROLLUP", v1_8, prrte},
                                            {12, "REPORT_REMOTE_LAUNCH", v1_3, prrte},
                                            {13, "CKPT", v1_3, prrte},
                                            {14, "RML_ROUTE", v1_3, prrte},
                                            {15, "ALLGATHER", v1_3, v1_5},
                                            {15, "XCAST", v1_8, prrte},
                                            {16, "ALLGATHER_LIST", v1_3, v1_5},
                                            {17, "BARRIER", v1_3, v1_5},
                                            {18, "INIT_ROUTES", v1_3, v1_5},
                                            {19, "UPDATE_ROUTE_ACK", v1_3, prrte},
                                            {20, "SYNC", v1_3, prrte},
                                            {21, "FILEM_BASE", v1_3, prrte},
                                            {22, "FILEM_BASE_RESP", v1_3, prrte},
                                            {23, "FILEM_RSH", v1_3, prrte},
                                            {24, "SNAPC", v1_3, v3},
                                            {24, "JOBID_RESP", prrte, prrte},
                                            {25, "SNAPC_FULL", v1_3, v3},
                                            {26, "TOOL", v1_3, prrte},
                                            {27, "DATA_SERVER", v1_3, prrte},
                                            {28, "DATA_CLIENT", v1_3, prrte},
                                            {29, "COLLECTIVE_TIMER", v1_3, prrte},
                                            {30, "DAEMON_COLLECTIVE", v1_3, v1_5},
                                            {30, "COLLECTIVE", v1_8, prrte},
                                            {31, "SHOW_HELP", v1_3, v1_5},
                                            {31, "COLL_ID", v1_8, v1_8},
                                            {31, "COLL_RELEASE", v2, prrte},
                                            {32, "DEBUGGER_RELEASE", v1_3, v1_5},
                                            {32, "DAEMON_COLL", v1_8, prrte},
                                            {33, "GRPCOMM_PROFILE", v1_3, v1_5},
                                            {33, "COLL_ID_REQ", v1_8, v1_8},
                                            {33, "ALLGATHER_DIRECT", v2, prrte},
                                            {34, "ONESIDED_BARRIER", v1_3, v1_5},
                                            {34, "SHOW_HELP", v1_8, v1_8},
                                            {34, "ALLGATHER_BRUCKS", v2, prrte},
                                            {35, "BOOTSTRAP", v1_3, v1_5},
                                            {35, "DEBUGGER_RELEASE", v1_8, v1_8},
                                            {35, "ALLGATHER_RCD", v2, prrte},
                                            {36, "BOOTSTRAP", v1_8, v1_8},
                                            {36, "SHOW_HELP", v2, v3},
                                            {37, "MISSED_MSG", v1_8, v1_8},
                                            {37, "DEBUGGER_RELEASE", v2, prrte},
                                            {38, "ABORT", v1_8, v1_8},
                                            {38, "BOOTSTRAP", v2, prrte},
                                            {39, "HEARTBEAT", v1_8, v1_8},
                                            {39, "MISSED_MSG", v2, prrte},
                                            {40, "MIGRATE", v1_8, v1_8},
                                            {40, "ABORT", v2, prrte},
                                            {41, "SSTORE", v1_8, v1_8},
                                            {41, "HEARTBEAT", v2, prrte},
                                            {42, "SSTORE_INTERNAL", v1_8, v1_8},
                                            {42, "MIGRATE", v2, prrte},
                                            {43, "SUBSCRIBE", v1_8, v1_8},
                                            {43, "SSTORE", v2, prrte},
                                            {44, "FAILURE_NOTICE", v1_8, v1_8},
                                            {44, "SSTORE_INTERNAL", v2, prrte},
                                            {45, "DFS_CMD", v1_8, v1_8},
                                            {45, "SUBSCRIBE", v2, prrte},
                                            {46, "DFS_DATA", v1_8, v1_8},
                                            {46, "FAILURE_NOTICE", v2, prrte},
                                            {47, "SENSOR_DATA", v1_8, v1_8},
                                            {47, "DFS_CMD", v2, prrte},
                                            {48, "DIRECT_MODEX", v1_8, v1_8},
                                            {48, "DFS_DATA", v2, prrte},
                                            {49, "DIRECT_MODEX_RESP", v1_8, v1_8},
                                            {49, "SENSOR_DATA", v2, prrte},
                                            {50, "DIRECT_MODEX", v2, prrte},
                                            {51, "DIRECT_MODEX_RESP", v2, prrte},
                                            {52, "NOTIFIER_HNP", v2, prrte},
                                            {53, "CONFIRM_SPAWN", v1_8, v1_8},
                                            {53, "NOTIFY_COMPLETE", v2, prrte},
                                            {54, "OPEN_CHANNEL_REQ", v2, prrte},
                                            {55, "OPEN_CHANNEL_RESP", v2, prrte},
                                            {56, "MSG_ACK", v2, prrte},
                                            {57, "CLOSE_CHANNEL_REQ", v2, prrte},
                                            {58, "CLOSE_CHANNEL_ACCEPT", v2, prrte},
                                            {59, "NOTIFICATION", v2, prrte},
                                            {60, "STACK_TRACE", v2, prrte},
                                            {61, "MEMPROFILE", v2, prrte},
                                            {62, "TOPOLOGY_REPORT", v2, prrte},
                                            {63, "WARMUP_CONNECTION", v2, prrte},
                                            {64, "NODE_REGEX_REPORT", v2, prrte},
                                            {65, "LOGGING", prrte, prrte},
                                            {66, "RBCAST", prrte, prrte},
                                            {70, "HEARTBEAT_REQUEST", prrte, prrte},
                                            {71, "PROPAGATE", prrte, prrte},
                                            {72, "SCHED", prrte, prrte},
                                            {73, "SCHED_RESP", prrte, prrte},
                                            {74, "GROUP", prrte, prrte},
                                            {75, "GROUP_RELEASE", prrte, prrte},
                                            {76, "MONITOR_REQUEST", prrte, prrte},
                                            {77, "MONITOR_RESP", prrte, prrte}});

// 1.3.0 numbers its commands from 8 up in yet another way, and nothing on the wire tells it from 1.4.
constexpr auto kCommands = std::to_array<Code>({{1, "CONTACT_QUERY_CMD", v1_3, prrte},
                                                {2, "KILL_LOCAL_PROCS", v1_3, prrte},
                                                {3, "SIGNAL_LOCAL_PROCS", v1_3, prrte},
                                                {4, "ADD_LOCAL_PROCS", v1_3, prrte},
                                                {5, "TREE_SPAWN", v1_3, prrte},
                                                {6, "HEARTBEAT_CMD", v1_3, prrte},
                                                {7, "EXIT_WITH_REPLY_CMD", v1_3, v1_3},
                                                {7, "EXIT_CMD", v1_5, prrte},
                                                {8, "EXIT_NO_REPLY_CMD", v1_3, v1_3},
                                                {9, "PROCESS_AND_RELAY_CMD", v1_3, prrte},
                                                {10, "MESSAGE_LOCAL_PROCS", v1_3, v2},
                                                {11, "NULL_CMD", v1_3, prrte},
                                                {12, "SYNC_BY_PROC", v1_3, v2},
                                                {13, "SYNC_WANT_NIDMAP", v1_3, v2},
                                                {14, "REPORT_JOB_INFO_CMD", v1_3, prrte},
                                                {15, "REPORT_NODE_INFO_CMD", v1_3, prrte},
                                                {16, "REPORT_PROC_INFO_CMD", v1_3, prrte},
                                                {17, "SPAWN_JOB_CMD", v1_3, prrte},
                                                {18, "TERMINATE_JOB_CMD", v1_3, prrte},
                                                {19, "HALT_VM_CMD", v1_3, prrte},
                                                {20, "WAITPID_FIRED", v1_5, v1_5},
                                                {20, "HALT_DVM_CMD", v1_8, prrte},
                                                {21, "IOF_COMPLETE", v1_5, v1_5},
                                                {21, "REPORT_JOB_COMPLETE", v3, prrte},
                                                {22, "TOP_CMD", v1_5, prrte},
                                                {23, "COLL_CMD", v1_3, v1_3},
                                                {23, "NAME_REQ_CMD", v1_5, prrte},
                                                {24, "CHECKIN_CMD", v1_5, prrte},
                                                {25, "WAITPID_FIRED", v1_3, v1_3},
                                                {26, "IOF_COMPLETE", v1_3, v1_3},
                                                {26, "PROCESS_CMD", v1_8, prrte},
                                                {27, "ABORT_CALLED", v1_8, v2},
                                                {28, "ABORT_PROCS_CALLED", v1_8, prrte},
                                                {29, "NEW_COLL_ID", v1_8, v2},
                                                {29, "DVM_NIDMAP_CMD", v3, prrte},
                                                {30, "DVM_ADD_PROCS", v3, prrte},
                                                {31, "GET_STACK_TRACES", v1_8, prrte},
                                                {32, "GET_MEMPROFILE", v3, prrte},
                                                {33, "REPORT_TOPOLOGY_CMD", v3, prrte},
                                                {34, "DVM_CLEANUP_JOB_CMD", v3, prrte},
                                                {50, "DEFINE_PSET", v3, prrte}});

constexpr auto kStates = std::to_array<Code>({{0, "UNDEF", v1_8, prrte},
                                              {1, "INIT", v1_8, prrte},
                                              {2, "RESTART", v1_8, prrte},
                                              {3, "TERMINATE", v1_8, prrte},
                                              {4, "RUNNING", v1_8, prrte},
                                              {5, "REGISTERED", v1_8, prrte},
                                              {6, "IOF_COMPLETE", v1_8, prrte},
                                              {7, "WAITPID_FIRED", v1_8, prrte},
                                              {8, "MODEX_READY", v1_8, prrte},
                                              {9, "READY_FOR_DEBUG", v1_8, prrte},
                                              {15, "UNTERMINATED", v1_8, prrte},
                                              {20, "TERMINATED", v1_8, prrte},
                                              {50, "ERROR", v1_8, prrte},
                                              {51, "KILLED_BY_CMD", v1_8, prrte},
                                              {52, "ABORTED", v1_8, prrte},
                                              {53, "FAILED_TO_START", v1_8, prrte},
                                              {54, "ABORTED_BY_SIG", v1_8, prrte},
                                              {55, "TERM_WO_SYNC", v1_8, prrte},
                                              {56, "COMM_FAILED", v1_8, prrte},
                                              {57, "SENSOR_BOUND_EXCEEDED", v1_8, prrte},
                                              {58, "CALLED_ABORT", v1_8, prrte},
                                              {59, "HEARTBEAT_FAILED", v1_8, prrte},
                                              {60, "MIGRATING", v1_8, prrte},
                                              {61, "CANNOT_RESTART", v1_8, prrte},
                                              {62, "TERM_NON_ZERO", v1_8, prrte},
                                              {63, "FAILED_TO_LAUNCH", v1_8, prrte},
                                              {64, "UNABLE_TO_SEND_MSG", v1_8, prrte},
                                              {65, "LIFELINE_LOST", v1_8, prrte},
                                              {66, "NO_PATH_TO_TARGET", v1_8, prrte},
                                              {67, "FAILED_TO_CONNECT", v1_8, prrte},
                                              {68, "PEER_UNKNOWN", v1_8, prrte},
                                              {1, "INIT", v1_3, v1_5},
                                              {2, "LAUNCHED", v1_3, v1_3},
                                              {2, "RESTART", v1_5, v1_5},
                                              {4, "RUNNING", v1_3, v1_3},
                                              {4, "LAUNCHED", v1_5, v1_5},
                                              {16, "RUNNING", v1_3, v1_5},
                                              {128, "TERMINATED", v1_3, v1_5},
                                              {256, "ABORTED", v1_3, v1_5},
                                              {512, "FAILED_TO_START", v1_3, v1_5},
                                              {1024, "ABORTED_BY_SIG", v1_3, v1_5},
                                              {2048, "TERM_WO_SYNC", v1_3, v1_5},
                                              {4096, "KILLED_BY_CMD", v1_3, v1_5}});

std::string_view look_up(std::span<const Code> codes, Era era, std::uint32_t value) {
  for (const Code& code : codes) {
    if (code.value == value && code.first <= era && era <= code.last) return code.name;
  }
  return {};
}

Outcome fate_before_1_8(std::uint32_t state) {
  switch (state) {
    case 128: return Outcome::ended;
    case 512: return Outcome::not_started;
    case 1024: return Outcome::signalled;
    case 4096: return Outcome::killed_by_order;
    default: return state < 128 ? Outcome::alive : Outcome::failed;
  }
}

}  // namespace

Topic topic_of(Era era, std::uint32_t tag) {
  const auto when = [](bool holds, Topic topic) { return holds ? topic : Topic::opaque; };
  switch (tag) {
    case kDaemonTag: return Topic::command;
    case 2: return Topic::output;
    case 3: return Topic::input;
    case 5: return Topic::states;
    case 10: return Topic::callback;
    case 11: return when(era < v1_8, Topic::launch_report);
    case 12: return when(era >= v1_8, Topic::daemon_exit);
    case 15: return when(era >= v1_8, Topic::broadcast);
    case 31: return when(era < v1_8, Topic::help);
    case 34: return when(era == v1_8, Topic::help);
    case 36: return when(era == v2 || era == v3, Topic::help);
    case 64: return when(era == prrte, Topic::node_list);
    case 65: return when(era == prrte, Topic::log);
    default: return Topic::opaque;
  }
}

std::string_view tag_name(Era era, std::uint32_t tag) { return look_up(kTags, era, tag); }
std::string_view command_name(Era era, std::uint8_t command) { return look_up(kCommands, era, command); }
std::string_view state_name(Era era, std::uint32_t state) { return look_up(kStates, era, state); }

std::string state_text(Era era, std::uint32_t state) {
  const std::string_view name = state_name(era, state);
  return name.empty() ? "state " + std::to_string(state) : std::string(name);
}

Outcome outcome_of(Era era, std::uint32_t state) {
  if (era < v1_8) return fate_before_1_8(state);
  switch (state) {
    case 51: return Outcome::killed_by_order;
    case 53:
    case 63: return Outcome::not_started;
    case 54: return Outcome::signalled;
    case 58: return Outcome::aborted;
    default: return state < 20 ? Outcome::alive : state < 50 ? Outcome::ended : Outcome::failed;
  }
}

std::string release_text(Layout layout, std::string_view version) {
  if (version.empty()) return fmt::format("Open MPI {}", shape_of(layout).releases);
  if (layout == Layout::d568) return fmt::format("Open MPI 5 (PRRTE {})", escaped(version));
  return version == "4.0.0" ? "Open MPI 4.x" : "Open MPI " + escaped(version);
}

Era era_of(Layout layout, const Header& header, std::string_view version) {
  if (layout == Layout::a36) return v1_3;
  if (layout == Layout::c64) return v3;
  if (layout == Layout::d568) return prrte;
  return (version.empty() ? header.little_endian_names : !version.starts_with("1.")) ? v2 : v1_8;
}

}  // namespace fabscope::oob
