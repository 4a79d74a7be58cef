require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" {
  set "target" "${1}";
}

# Deleting spam moves it out of Junk too, and says nothing good about it. Mail programs differ in their name for Trash.
if anyof (
  specialuse_exists "${target}" "\\Trash",
  string :matches "${target}" ["*Trash*", "*Deleted*", "Junk*"]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "teach" ["ham", "${1}"];
}
