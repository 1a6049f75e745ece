//! `install`, `uninstall`, `adapter` and `delivery`.

use std::{collections::BTreeMap, fs, os::unix::fs::symlink, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    mcp,
    support::{BINARY, User, assert_has, assert_lacks, injected},
};

/// Each host, its hook's file and place in it, and its MCP file.
const HOSTS: [(&str, &str, &str, &str); 4] = [
    ("claude-code", ".claude/settings.local.json", "/hooks/SessionStart/0/hooks/0", ".mcp.json"),
    ("codex", ".codex/hooks.json", "/hooks/SessionStart/0/hooks/0", ".codex/config.toml"),
    ("cursor", ".cursor/hooks.json", "/hooks/sessionStart/0", ".cursor/mcp.json"),
    ("gemini", ".gemini/settings.json", "/hooks/SessionStart/0/hooks/0", ".gemini/settings.json"),
];

const TARGET: &str = "--origin https://127.0.0.1:1 --project-id 11111111-0000-4000-8000-000000000000 --identity-id 22222222-0000-4000-8000-000000000000";

fn project_files(user: &User) -> BTreeMap<PathBuf, String> {
    let files = user.files().into_iter().filter(|(path, _)| path.starts_with(user.path("app")));
    files
        .filter(|(path, _)| !path.starts_with(user.path("app/.git/hooks")))
        .map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into_owned()))
        .collect()
}

fn server_argv(user: &User, file: &str) -> Vec<String> {
    if file.ends_with(".toml") {
        let settings: toml_edit::DocumentMut = user.read(file).parse().unwrap();
        let server = &settings["mcp_servers"]["connect"];
        let args = server["args"].as_array().unwrap().iter().map(|word| word.as_str());
        return [server["command"].as_str()]
            .into_iter()
            .chain(args)
            .map(|word| word.unwrap().to_owned())
            .collect();
    }
    let server = &user.json(file)["mcpServers"]["connect"];
    [&server["command"]]
        .into_iter()
        .chain(server["args"].as_array().unwrap())
        .map(|word| word.as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn one_command_is_all_it_takes_wherever_things_are() {
    const ODD: &str = "it's \"my\" $HOME ${HOME} `dir` [1]";
    let user = User::new();
    let program = user.path(&format!("{ODD}/connect"));
    // By a child, so that no thread here holds the copy open for writing while another runs it.
    user.run("install").arg("-D").arg(BINARY).arg(&program).ok();
    for (host, hook_file, hook_at, mcp_file) in HOSTS {
        let project = format!("{host}/{ODD}");
        user.repository(host);
        fs::create_dir(user.path(&project)).unwrap();
        let install = user.run(&program).args("install --harness").arg(host).at(&project);
        let closing = install
            .env("XDG_CONFIG_HOME", user.path(ODD))
            .env("XDG_DATA_HOME", user.path(ODD))
            .ok()
            .stdout;
        assert_has(
            &closing,
            &["handoff comes first", "no age limit", "memory is enabled", "--write both", "trust"],
        );
        assert_eq!(user.git(host, "status --porcelain"), "");

        // From here on there is only HOME and PATH, and the server starts outside the project.
        let argv = server_argv(&user, &format!("{project}/{mcp_file}"));
        let mut server = user.run(&argv[0]);
        server.command.args(&argv[1..]);
        let results =
            mcp::call(server, &[("local_note_append", json!({ "slot": "memory", "text": host }))]);
        assert_eq!(results[0]["isError"], false);

        let settings = user.json(&format!("{project}/{hook_file}"));
        let line = settings.pointer(hook_at).unwrap()["command"].as_str().unwrap();
        assert_has(
            injected(&user.run("sh").arg("-c").arg(line).at(&project).json()),
            &["## memory", host],
        );
        if host != "codex" {
            assert_lacks(&(argv.concat() + line), "${HOME}");
        }
    }
}

#[test]
fn only_our_entries_change_and_uninstalling_restores_every_byte() {
    let documents = [
        "{}",
        "{\"zeta\":1,\"hooks\":{\"Stop\":[]},\"alpha\":[1.0,\"\\u00e9\"]}",
        "{\n  \"version\": 1,\n  \"mcpServers\": {},\n  \"hooks\": {\n    \"SessionStart\": [],\n    \"sessionStart\": []\n  }\n}\n",
        "\u{feff}// Mine.\r\n{\r\n\t\"hooks\": {\r\n\t\t/* first */\r\n\t\t\"SessionStart\": [\r\n\t\t\t{ \"hooks\": [{ \"command\": \"other\" }] } // keep\r\n\t\t],\r\n\t\t\"sessionStart\": [{ \"command\": \"other\" }]\r\n\t},\r\n\t\"mcpServers\": { \"other\": { \"command\": \"x\" } } // last\r\n}",
        "{\n  // Nothing yet.\n}\n",
        "{\"mcpServers\":{\"x\":{\"url\":\"http://127.0.0.1/a\"}},\"hooks\":{ }}",
    ];
    let tomls = [
        "",
        "model = 'x' # mine",
        "# Mine.\r\n[mcp_servers.other]\r\ncommand = 'x'\r\n\r\n[tui]\r\n# end\r\n",
        "[mcp_servers]\n",
        "mcp_servers = {}\n",
        "a.x = 1\nb = \"\"\"\n\"\"\"\r\na.y = 2\n",
    ];
    for (host, hook_file, _, mcp_file) in HOSTS {
        for (document, toml) in documents.into_iter().zip(tomls) {
            let user = User::new();
            user.repository("app");
            user.write(&format!("app/{mcp_file}"), if host == "codex" { toml } else { document });
            user.write(&format!("app/{hook_file}"), document);
            user.chmod(&format!("app/{hook_file}"), 0o640);
            let before = project_files(&user);

            user.connect("install --harness").arg(host).at("app").ok();
            let (installed, text) = (user.files(), user.read(&format!("app/{hook_file}")));
            let mut rest = text.chars();
            assert!(document.chars().all(|kept| rest.any(|found| found == kept)), "{text}");
            assert_eq!(user.mode(&format!("app/{hook_file}")), 0o640);
            assert_has(
                &user.connect("doctor").at("app").ok().stdout,
                &[host, "never run", "No problems"],
            );

            user.connect("install --harness").arg(host).at("app").ok();
            assert_eq!(user.files(), installed);
            user.connect("uninstall --harness").arg(host).at("app").ok();
            assert_eq!(project_files(&user), before, "{host}");
        }
    }
}

#[test]
fn what_others_add_beside_our_entry_outlives_it() {
    let user = User::with_project("claude-code");
    let file = "app/.claude/settings.local.json";
    user.edit(
        file,
        "\"timeout\": 5\n          }",
        "\"timeout\": 9\n          }, { \"command\": \"theirs\" }",
    );
    user.edit(
        "app/.mcp.json",
        "\"type\": \"stdio\",",
        "\"type\": \"stdio\", \"env\": { \"MINE\": \"1\" },",
    );
    let hook = user.read(file);
    user.connect("install --harness claude-code --write none").at("app").ok();
    assert_eq!(user.read(file), hook);
    assert_has(&user.read("app/.mcp.json"), &["MINE", "--write", "none"]);

    user.connect("uninstall --harness claude-code").at("app").ok();
    assert_eq!(
        user.json(file)["hooks"]["SessionStart"][0]["hooks"],
        json!([{ "command": "theirs" }])
    );
}

#[test]
fn settings_that_cannot_be_edited_are_untouched_and_the_fragment_is_printed() {
    for (host, file, text, cause) in [
        ("claude-code", ".claude/settings.local.json", "{\n  \"a\": 1,\n  \"b\" 2\n}", "line 3"),
        ("claude-code", ".mcp.json", "{\n\"a\": 1,\n}", "line 2"),
        (
            "claude-code",
            ".mcp.json",
            "{\"mcpServers\": {\"connect\": {\"command\": \"/acme/connect\", \"args\": [\"mcp\"]}}}",
            "another MCP server",
        ),
        ("cursor", ".cursor/hooks.json", "{\n\"hooks\": []}", "line 2 is not an object"),
        (
            "gemini",
            ".gemini/settings.json",
            "{\"hooks\": {},\n\"hooks\": {}}",
            "second time on line 2",
        ),
        ("gemini", ".gemini/settings.json", "[]", "not a JSON object"),
        ("gemini", ".gemini/settings.json", &"[".repeat(100_000), "line 1"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"),
    ] {
        let user = User::new();
        user.write(&format!("app/{file}"), text);
        let before = user.files();
        let stderr =
            user.connect("install --harness").arg(host).at("app").fails(1, "invalid_host_settings");
        assert_has(&stderr, &[&format!("hook --harness {host}"), "error[", file, cause]);
        assert_eq!(user.files(), before);
    }
}

#[test]
fn a_projects_link_cannot_lead_us_outside_it_but_the_users_own_can() {
    let user = User::new();
    user.write("dotfiles/claude.json", "{}\n");
    fs::create_dir(user.path("app")).unwrap();
    symlink("../dotfiles/claude.json", user.path("app/.mcp.json")).unwrap();
    assert_has(
        &user.connect("install --harness claude-code").at("app").fails(1, "invalid_host_settings"),
        &["outside the project"],
    );

    symlink("dotfiles/claude.json", user.path(".claude.json")).unwrap();
    user.connect("install --harness claude-code --user").ok();
    assert!(user.path(".claude.json").is_symlink());
    assert_has(&user.read("dotfiles/claude.json"), &["mcpServers"]);
}

#[test]
fn uninstalling_one_host_leaves_the_other_the_binding_and_the_notes() {
    let user = User::new();
    user.repository("app");
    let pristine = project_files(&user);
    user.connect("install --harness codex").at("app").ok();
    user.connect("handoff --append").at("app").input("Next: migrate.").ok();
    let with_codex = project_files(&user);
    for host in ["cursor", "gemini", "claude-code"] {
        user.connect("install --harness").arg(host).at("app").ok();
        let closing = user.connect("uninstall --harness").arg(host).at("app").ok().stdout;
        assert_has(&closing, &["notes remain", "binding remains", "Still installed: codex."]);
        assert_eq!(project_files(&user), with_codex);
    }
    user.connect("uninstall --harness codex").at("app").ok();
    assert_eq!(project_files(&user), pristine);
    assert_eq!(user.connect("show handoff").at("app").ok().stdout, "Next: migrate.");
}

#[test]
fn a_dry_run_shows_the_diff_and_no_key() {
    let user = User::new();
    user.write("app/.mcp.json", r#"{"env":{"PGPASSWORD":"hunter2"}}"#);
    let before = user.files();
    let diff = user.connect("install --harness claude-code --dry-run").at("app").ok().stdout;
    assert_has(
        &diff,
        &[
            "+++",
            "settings.local.json",
            "+  \"mcpServers\"",
            "bindings.json",
            "nothing was changed",
        ],
    );
    assert_lacks(&diff, "hunter2");
    assert_eq!(user.files(), before);

    user.write("app/.codex/config.toml", "PASSWORD = 'hunter2'");
    user.write("app/.gemini/settings.json", "{\n  \"a\": 1 // password hunter2\n}\n");
    for host in ["codex", "gemini"] {
        let diff = user.connect("install --dry-run --harness").arg(host).at("app").ok().stdout;
        assert_has(&diff, &["--write"]);
        assert_lacks(&diff, "hunter2");
    }
}

#[test]
fn a_file_that_was_moved_behind_a_link_loses_our_entry() {
    let user = User::new();
    user.connect("install --harness codex --user").ok();
    std::fs::rename(user.path(".codex/hooks.json"), user.path("dotfile")).unwrap();
    std::os::unix::fs::symlink("../dotfile", user.path(".codex/hooks.json")).unwrap();
    user.connect("uninstall --harness codex --user").ok();
    assert_eq!(user.read(".codex/hooks.json").trim(), "{}");
}

#[test]
fn an_exclude_file_in_another_encoding_does_not_stop_an_install() {
    let user = User::new();
    user.repository("app");
    user.write("app/.git/info/exclude", b"caf\xe9\n");
    assert_has(
        &user.connect("install --harness codex").at("app").ok().stderr,
        &["cannot be edited"],
    );
    assert_eq!(std::fs::read(user.path("app/.git/info/exclude")).unwrap(), b"caf\xe9\n");
}

#[test]
fn a_user_install_serves_bound_projects_and_is_silent_elsewhere() {
    let user = User::with_project("generic");
    user.connect("handoff --append").at("app").input("Next: migrate.").ok();
    user.connect("install --harness codex --user").ok();
    let line =
        user.json(".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"].clone();
    let hook = |folder| user.run("sh").arg("-c").arg(line.as_str().unwrap()).at(folder).ok();
    assert_has(&hook("app").stdout, &["Next: migrate."]);
    let elsewhere = hook(".");
    let envelope: Value = serde_json::from_str(&elsewhere.stdout).unwrap();
    assert_eq!(
        (injected(&envelope), &envelope["systemMessage"], elsewhere.stderr.as_str()),
        ("", &Value::Null, "")
    );

    let tools = |folder| mcp::tool_names(user.connect("mcp --write both --user").at(folder));
    assert_eq!((tools(".").len(), tools("app").len()), (0, 8));
    user.connect("install --harness generic --write none").at("app").ok();
    assert_eq!(tools("app").len(), 5);

    for command in ["install", "uninstall"] {
        user.connect(command).args("--harness codex").fails(2, "INVALID_OPTION");
    }
    user.connect("install --harness codex --user --write memory").ok();
    user.connect("install --harness codex --user").ok();
    user.connect("install --harness generic --credential-env AT_KEY").args(TARGET).at("app").ok();
    assert_has(&user.read(".codex/config.toml"), &["--write\", \"memory", "AT_KEY"]);

    user.connect("uninstall --harness codex --user").ok();
    assert!(!user.path(".codex").exists() && !user.path(".agents").exists());
}

#[test]
fn entries_name_the_credentials_variable_and_the_hook_line_stays() {
    let user = User::new();
    fs::create_dir(user.path("app")).unwrap();
    HOSTS
        .iter()
        .for_each(|(host, ..)| _ = user.connect("install --harness").arg(host).at("app").ok());
    let hooks =
        || HOSTS.map(|(_, file, at, _)| user.json(&format!("app/{file}")).pointer(at).cloned());
    let before = hooks();
    user.connect("install --harness codex --write handoff --credential-env AT_KEY")
        .args(TARGET)
        .at("app")
        .env("AT_KEY", "hunter2")
        .ok();
    assert_eq!(hooks(), before);
    for ((.., file), named) in
        HOSTS.into_iter().zip(["${AT_KEY:-}", "\"AT_KEY\"", "${env:AT_KEY}", "${AT_KEY}"])
    {
        assert_has(&user.read(&format!("app/{file}")), &["\"handoff\"", named]);
    }
    assert!(user.files().values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));
}

#[test]
fn plans_are_printed_in_local_starters_formats_and_install_nothing() {
    let user = User::with_notes();
    let before = user.files();
    let notes = user.path("notes");
    let adapter = user.connect("adapter --dir notes --harness claude-code").json();
    assert_eq!(
        (&adapter["format"], &adapter["installed"]),
        (&json!("agenttool-local-adapter/v1"), &json!(false))
    );
    assert_eq!(
        adapter["fragment"],
        json!({ "hooks": { "SessionStart": [{ "matcher": "startup|resume|clear|compact|fork", "hooks": [{
            "type": "command", "command": BINARY, "args": ["hook", "--dir", notes, "--harness", "claude-code"], "timeout": 5,
        }] }] } })
    );
    let generic = user.connect("adapter --dir notes --harness generic").json();
    assert_eq!((&generic["target"], generic.get("documentation")), (&Value::Null, None));

    let plan = user.connect("delivery --dir notes --harness codex").json();
    assert_eq!((&plan["write_mode"], &plan["transport"]), (&json!("none"), &json!("mcp")));
    let files = plan["files"].as_array().unwrap();
    let listed: Vec<_> = files
        .iter()
        .map(|file| format!("{} {}", file["operation"], file["path"]).replace('"', ""))
        .collect();
    let skill = "create-only .agents/skills/agenttool-local-context";
    assert_eq!(
        listed,
        [
            &format!("{skill}/SKILL.md"),
            &format!("{skill}/binding.json"),
            "merge .codex/config.toml",
            "merge .codex/hooks.json"
        ]
    );
    assert_has(
        files[2]["content"].as_str().unwrap(),
        &["[mcp_servers.agenttool_local]", "--dir", "--write", "none"],
    );
    let line = plan["hook"]["fragment"].pointer("/hooks/SessionStart/0/hooks/0/command").unwrap();
    assert_has(
        injected(&user.run("sh").arg("-c").arg(line.as_str().unwrap()).json()),
        &["Next: migrate."],
    );

    let by_cli = user
        .connect("delivery --dir notes --harness claude-code --transport cli --write handoff")
        .json();
    let binding: Value =
        serde_json::from_str(by_cli["files"][1]["content"].as_str().unwrap()).unwrap();
    assert_eq!(binding["writes"], json!({ "handoff": [BINARY, "handoff", "--dir", notes] }));
    assert_eq!(by_cli["files"].as_array().unwrap().len(), 3);

    user.connect("delivery --dir notes --harness codex --write all").fails(2, "INVALID_WRITE_MODE");
    user.connect("delivery --dir notes --harness codex --transport ssh")
        .fails(2, "INVALID_TRANSPORT");
    user.connect("adapter --dir notes").fails(2, "INVALID_HARNESS");
    user.connect("adapter --dir absent --harness codex").fails(1, "missing_root");
    assert_eq!(user.files(), before);
}

#[test]
fn a_linked_program_is_recorded_by_its_link_and_notes_in_the_project_stay_out_of_git() {
    let user = User::new();
    user.repository("app");
    symlink(BINARY, user.path("connect")).unwrap();
    user.run(user.path("connect")).args("install --harness claude-code --dir notes").at("app").ok();
    assert_eq!(server_argv(&user, "app/.mcp.json")[0], user.path("connect").to_str().unwrap());
    assert_eq!(user.git("app", "status --porcelain"), "");
}
