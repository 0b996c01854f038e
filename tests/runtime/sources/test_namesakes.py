from ratle import Agent

RIGHT = "# Climb.\nRULE Right: IF Velocity > 0 THEN PushRight END\nEXPECT Velocity = 0.01 THEN PushRight\n"
LEFT = "# Back up.\nRULE Left: IF Velocity < 0 THEN PushLeft END\n"


def test_two_files_of_one_name_keep_their_texts_and_expectations_and_a_moved_file_its_name(tmp_path, caplog):
    agent, edited = Agent("MountainCar-v0", learner="advice-only"), LEFT.replace("< 0", "<= 0")
    for folder, text in (("a", RIGHT), ("b", LEFT), ("b", edited), ("moved", RIGHT)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "swing.rtl").write_text(text)
        agent.advise(tmp_path / folder / "swing.rtl")
        assert len(agent.advice.expectations) == 1
    assert {x.name: x.text for x in agent.advice.sources} == {"swing.rtl": RIGHT, "swing-2.rtl": edited}
    assert "warning" not in caplog.text
    assert all(comment in agent.refined() for comment in ("# Climb.", "# Back up."))
