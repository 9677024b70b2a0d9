//! Which topics each account may use, as Mosquitto's `acl_file`. In it, a `deny` overrides any grant.

use crate::settings::Settings;
use piwit_base::accounts::{ASKING, Account, CHANGING_DOCUMENTS, COMMANDING, Role};
use piwit_base::password::OWNER;

pub fn of(accounts: &[Account], settings: &Settings) -> String {
    let mut text = format!("user {OWNER}\ntopic readwrite #\ntopic read $SYS/#\n");
    for Account { name, role, .. } in accounts {
        let rules = match role {
            Role::Device { topic } => of_device(topic, settings),
            Role::Program { may_command, may_change_documents } => {
                of_program(name, *may_command, *may_change_documents, settings.prefix())
            }
        };
        text += &format!("\nuser {name}\n");
        text.extend(rules.iter().map(|rule| format!("topic {rule}\n")));
    }
    text
}

/// Its own topics, and those on which the usual firmware announces itself.
fn of_device(topic: &str, settings: &Settings) -> Vec<String> {
    let (prefix, discovery) = (settings.prefix(), settings.discovery_prefix());
    vec![
        format!("deny {prefix}/#"),
        format!("readwrite {topic}/#"),
        format!("readwrite +/{topic}/#"),
        format!("readwrite {discovery}/+/+/config"),
        format!("readwrite {discovery}/+/+/+/config"),
        format!("read {discovery}/status"),
        "readwrite tasmota/discovery/#".into(),
        format!("readwrite esphome/+/{topic}"),
        "read esphome/discover".into(),
        // These go to every device of a make.
        "read cmnd/tasmotas/#".into(),
        "read shellies/command".into(),
        "write shellies/announce".into(),
    ]
}

fn of_program(name: &str, commands: bool, changes_documents: bool, prefix: &str) -> Vec<String> {
    let mut rules = vec![
        format!("read {name}/reply/#"),
        format!("read {prefix}/node/+/status"),
        format!("read {prefix}/node/+/health"),
    ];
    // One that commands may be a hub, such as Home Assistant, which talks to the devices itself.
    rules.extend(commands.then(|| "readwrite #".into()));
    let groups =
        [(&ASKING[..], true), (&COMMANDING, commands), (&CHANGING_DOCUMENTS, changes_documents)];
    for (requests, is_allowed) in groups {
        for topic in requests
            .iter()
            .flat_map(|it| [format!("{prefix}/{it}"), format!("{prefix}/node/+/{it}")])
        {
            match is_allowed {
                true => rules.extend([format!("write {topic}"), format!("read {topic}/reply")]),
                false => rules.push(format!("deny {topic}")),
            }
        }
    }
    rules
}
