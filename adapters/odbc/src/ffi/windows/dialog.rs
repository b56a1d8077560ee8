//! The dialog of a data source. Its template is made in memory, so the build needs no resource compiler.

use windows_link::link;

use super::wide;

const TITLE: &str = "BigQuery data source";

const WM_INITDIALOG: u32 = 0x110;
const WM_COMMAND: u32 = 0x111;
const WM_GETTEXTLENGTH: u32 = 0xe;
const IDOK: u16 = 1;
const IDCANCEL: u16 = 2;
const IDYES: i32 = 6;
const MB_YESNO: u32 = 0x4;
const MB_ICONWARNING: u32 = 0x30;
/// The ids of the name, the URL and the other keys.
const FIELDS: [u16; 3] = [101, 102, 103];

type Procedure = extern "system" fn(Window, u32, usize, isize) -> isize;

link!("user32.dll" "system" fn DialogBoxIndirectParamW(
    module: usize, template: *const u32, parent: Window, procedure: Procedure, argument: isize) -> isize);
link!("user32.dll" "system" fn EndDialog(dialog: Window, outcome: isize) -> i32);
link!("user32.dll" "system" fn SetDlgItemTextW(dialog: Window, id: i32, text: *const u16) -> i32);
link!("user32.dll" "system" fn GetDlgItemTextW(dialog: Window, id: i32, text: *mut u16, room: i32) -> u32);
link!("user32.dll" "system" fn SendDlgItemMessageW(dialog: Window, id: i32, message: u32, w: usize, l: isize) -> isize);
link!("user32.dll" "system" fn MessageBoxW(parent: Window, text: *const u16, title: *const u16, kind: u32) -> i32);

/// A window's handle, which Windows checks wherever it is used.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Window(usize);

/// The name, the URL and the other keys.
pub type Form = [String; 3];

thread_local! {
    /// What the dialog opens with, and then what it was closed with.
    static FORM: std::cell::Cell<Form> = Default::default();
}

impl Window {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// `None` if the user cancels, or no dialog can be shown.
    pub fn edit(self, form: Form) -> Option<Form> {
        FORM.set(form);
        // SAFETY: the template is whole and aligned to four bytes, and outlives the dialog.
        let outcome =
            unsafe { DialogBoxIndirectParamW(0, template().as_ptr(), self, procedure, 0) };
        Some(FORM.take()).filter(|_| outcome == IDOK as isize)
    }

    pub fn warn(self, text: &str) {
        self.message(text, MB_ICONWARNING);
    }

    pub fn confirm(self, question: &str) -> bool {
        self.message(question, MB_ICONWARNING | MB_YESNO) == IDYES
    }

    fn message(self, text: &str, kind: u32) -> i32 {
        // SAFETY: the texts end in a zero.
        unsafe { MessageBoxW(self, wide(text).as_ptr(), wide(TITLE).as_ptr(), kind) }
    }

    fn field(self, id: u16) -> String {
        // SAFETY: this message has no arguments.
        let length = unsafe { SendDlgItemMessageW(self, id.into(), WM_GETTEXTLENGTH, 0, 0) };
        let mut units = vec![0; length as usize + 1];
        // SAFETY: the vector has that room.
        let length =
            unsafe { GetDlgItemTextW(self, id.into(), units.as_mut_ptr(), units.len() as i32) };
        String::from_utf16_lossy(&units[..length as usize])
    }
}

extern "system" fn procedure(dialog: Window, message: u32, command: usize, _: isize) -> isize {
    match (message, command as u16) {
        (WM_INITDIALOG, _) => {
            for (id, text) in FIELDS.into_iter().zip(FORM.take()) {
                // SAFETY: the text ends in a zero.
                unsafe { SetDlgItemTextW(dialog, id.into(), wide(&text).as_ptr()) };
            }
        }
        (WM_COMMAND, button @ (IDOK | IDCANCEL)) => {
            FORM.set(FIELDS.map(|id| dialog.field(id)));
            // SAFETY: this is that dialog's procedure.
            unsafe { EndDialog(dialog, button as isize) };
        }
        _ => return 0,
    }
    1
}

/// A `DLGTEMPLATE`, and a `DLGITEMTEMPLATE` for each control.
fn template() -> Vec<u32> {
    // WS_POPUP, WS_CAPTION, WS_SYSMENU, DS_CENTER, DS_MODALFRAME and DS_SETFONT
    const DIALOG: u32 = 0x80c8_08c0;
    // WS_CHILD and WS_VISIBLE
    const SHOWN: u32 = 0x5000_0000;
    const TAB_STOP: u32 = 0x1_0000;
    // A class and a style each.
    const LABEL: (u16, u32) = (0x82, 0);
    const BUTTON: (u16, u32) = (0x80, TAB_STOP);
    const DEFAULT_BUTTON: (u16, u32) = (0x80, TAB_STOP | 1);
    // WS_BORDER and ES_AUTOHSCROLL
    const LINE: (u16, u32) = (0x81, TAB_STOP | 0x80_0080);
    // WS_VSCROLL, ES_WANTRETURN, ES_AUTOVSCROLL and ES_MULTILINE
    const LINES: (u16, u32) = (0x81, LINE.1 | 0x20_1044);
    let [name, url, keys] = FIELDS;
    #[rustfmt::skip]
    let controls = [
        (LABEL, 0, [8, 8, 304, 9], "&Name"),
        (LINE, name, [8, 18, 304, 13], ""),
        (LABEL, 0, [8, 37, 304, 9], "&URL, such as bigquery://my-project/my_dataset"),
        (LINE, url, [8, 47, 304, 13], ""),
        (LABEL, 0, [8, 66, 304, 9], "Other &keys, which outrank the URL: one key=value a line"),
        (LINES, keys, [8, 76, 304, 54], ""),
        (LABEL, 0, [8, 136, 304, 9], "To sign in, run bqsql init, or give the key credentials_file."),
        (DEFAULT_BUTTON, IDOK, [206, 152, 50, 14], "OK"),
        (BUTTON, IDCANCEL, [262, 152, 50, 14], "Cancel"),
    ];
    let styles = |style: u32| [style as u16, (style >> 16) as u16, 0, 0];
    // The count, the place, no menu and the usual class; then the title, and the font.
    let header = [controls.len() as u16, 0, 0, 320, 174, 0, 0];
    let mut words = [
        &styles(DIALOG)[..],
        &header,
        &wide(TITLE),
        &[8],
        &wide("MS Shell Dlg"),
    ]
    .concat();
    for ((class, style), id, place, text) in controls {
        words.resize(words.len().next_multiple_of(2), 0);
        words.extend(
            [
                &styles(SHOWN | style)[..],
                &place,
                &[id, 0xffff, class],
                &wide(text),
                &[0],
            ]
            .concat(),
        );
    }
    words.push(0);
    let (pairs, _) = words.as_chunks();
    pairs
        .iter()
        .map(|&[low, high]| u32::from(low) | u32::from(high) << 16)
        .collect()
}
