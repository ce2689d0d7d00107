// One random schedule: a storm of pushes and faults, and then a calm in which the cluster has to converge.
#pragma once

#include <cstdint>

#include "tests/faults/simulation/author.hpp"
#include "tests/faults/simulation/simulation.hpp"

namespace repool::test {

class Schedule {
 public:
  Schedule(std::uint64_t seed, bool keeps_story) : simulation(keeps_story), dice_(seed) {}

  void play();
  // All that `happened` can hold.
  static Lines kinds();

  Simulation simulation;
  std::set<std::string> happened;
  std::string max_surge;  // Of the Deployment.

 private:
  // Each says whether it could happen now.
  struct Incident {
    const char* kind;
    int weight;
    bool (Schedule::*cause)();
  };
  static const std::vector<Incident>& incidents();

  void deploy_workloads();
  void hold_volume(const Pod& pod);
  void storm();
  Fault disturb(const PortCall& call, Side side);
  void between_runs();
  void strike_idle_cluster();
  void try_rival_source();
  void note(const char* kind, const std::string& detail = "");
  void push(const char* kind, const Desired& desired);
  void push_something();
  void push_bad_pool();

  void calm();
  void lift_obstacles();
  void see_to_dead_host();
  bool answer_dead_data_node(const std::string& phase);
  bool answer_refusal(const std::string& phase);
  bool answer_unrecorded_servers(const std::string& phase);

  bool kill();
  bool time_out();
  bool fail();
  bool stop();
  bool slow_call();
  bool lag();
  bool lapse_lease();
  bool steal_lease();
  bool start_rival();
  bool push_midway();
  bool revert();
  bool lock();
  bool cordon();
  bool annotate();
  bool close_gate();
  bool bind_local_volume();
  bool add_bare_pod();
  bool fail_join();
  bool add_stranger();
  bool cut_power();
  bool lose_machine();
  bool write_by_host_path();
  bool leave_files();
  bool retain_volume();
  bool write_to_data_disk();
  bool fail_pods();
  bool start_job();
  bool refuse_admission();
  bool break_lowest_replica();
  bool stop_kubelet();
  bool hang_host();
  bool cut_off_nodes();
  bool set_clock_forward();

  // That of the call at hand as often as any other. Empty if there is none.
  std::string pick_node();
  std::string pick_victim();
  std::string pick_writable_node();
  bool can_fail(const std::string& machine);
  bool has_unseen_files(const std::string& machine);
  void write_files(const std::string& node, const std::string& path,
                   const std::function<void(FakeCluster&)>& move);
  bool is_down(const std::string& machine);
  // Undoes an incident after a while, or else in the calm; unless its cluster has gone by then.
  void undo_later(const std::string& what, const std::function<void(FakeCluster&)>& undo);

  Dice dice_;
  Author author_{dice_};
  World& world_ = simulation.world;
  Fault fault_ = Fault::None;
  std::string detail_;
  bool ends_in_revert_ = false;  // Its one push is of a pool on which pods fail for good.
  int incidents_left_ = 0;
  int rarity_ = 1;
  Duration storm_lasts_{};  // For one more run, after the others.
  std::string victim_;      // Only one node at a time is down for good, since more would be TooManyDead.
  std::string victim_id_;
  std::vector<std::function<void()>> undoings_;
};

}  // namespace repool::test
