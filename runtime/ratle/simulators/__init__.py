"""Our own environments, whose rules are kernels. Importing this registers them and loads none."""

import gymnasium

gymnasium.register("ratle/Pengo-v0", entry_point="ratle.simulators.pengo_env:PengoEnv")
gymnasium.register("ratle/Soccer-v0", entry_point="ratle.simulators.soccer_env:SoccerEnv")
gymnasium.register("ratle/Inventory-v0", entry_point="ratle.simulators.operations_env:InventoryEnv")
gymnasium.register("ratle/Dispatch-v0", entry_point="ratle.simulators.operations_env:DispatchEnv")
gymnasium.register("ratle/LeftRight-v0", entry_point="ratle.simulators.tracks_env:LeftRightEnv")
gymnasium.register("ratle/Junction-v0", entry_point="ratle.simulators.tracks_env:JunctionEnv")
