//! Recognises the web address of a task in Asana.

use crate::address::NetworkAddress;
use greenrail_types::config::AsanaSettings;

/// The id of the task at a web address. Asana has an older form, `/0/PROJECT/TASK`, and a newer one,
/// `/1/WORKSPACE/…/task/TASK`.
pub fn asana_task_id(settings: &AsanaSettings, url: &str) -> Option<String> {
    let page = NetworkAddress::parse(url)?;
    let api = NetworkAddress::parse(&settings.api_url)?;
    let parts: Vec<_> = page.path.split('/').collect();
    let id = match parts[..] {
        ["0", "home" | "search" | "inbox", _, id, ..] | ["0", _, id, ..] => id,
        ["1", ..] => parts.windows(2).find(|pair| matches!(pair[0], "task" | "item"))?[1],
        _ => return None,
    };
    let is_asana = page.host == "app.asana.com" || page.origin == api.origin;
    (is_asana && !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit())).then(|| id.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_found_in_each_form_of_address() {
        let task = |path: &str| asana_task_id(&AsanaSettings::default(), &format!("https://app.asana.com/{path}"));
        for path in ["0/11/22", "0/0/22/f", "0/home/9/22", "1/5/project/11/task/22?focus=true", "1/5/task/22/comment/3"]
        {
            assert_eq!(task(path).as_deref(), Some("22"), "{path}");
        }
        assert_eq!(["0/11/list", "1/5/project/11/list/7", "0/11/..%2F"].map(task), [None, None, None]);
        assert_eq!(asana_task_id(&AsanaSettings::default(), "https://asana.example/0/11/22"), None);
    }
}
